package rendering

import (
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/settings"
)

func TestOnlyAStandaloneCrawlThatRendersNeedsABrowser(t *testing.T) {
	cfg := settings.Default()
	cfg.Render.Browser = "no/such/browser"
	if err := Check(cfg); err != nil {
		t.Error("with rendering off:", err)
	}
	cfg.Render.Rules = []settings.RenderRule{{Match: "/app/", Mode: settings.RenderAlways}}
	_, install := usualPrograms()
	if err := Check(cfg); err == nil || !strings.Contains(err.Error(), "render.browser") || !strings.Contains(err.Error(), install) {
		t.Errorf("with a rule that renders: %v; want the key and %q", err, install)
	}
	cfg.Cluster.Listen = "127.0.0.1:0"
	if err := Check(cfg); err != nil {
		t.Error("in a cluster:", err)
	}
}
