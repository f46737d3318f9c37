package secrets

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/settings"
)

func TestCheckNamesTheBadSettingAndQuotesNoSecret(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for want, change := range map[string]func(*testing.T, *settings.Config){
		"cluster.secret_file": func(_ *testing.T, c *settings.Config) { c.Cluster.Listen = "127.0.0.1:7000" },
		"fetch.ca_file":       func(_ *testing.T, c *settings.Config) { c.Fetch.CAFile = missing },
		`host "a.test": token`: func(_ *testing.T, c *settings.Config) {
			c.Hosts = []settings.Host{{Match: "a.test", Token: "sesame"}}
		},
		"HTTPS_PROXY": func(t *testing.T, _ *settings.Config) { t.Setenv("HTTPS_PROXY", "ftp://ann:sesame@a.test") },
	} {
		t.Run(want, func(t *testing.T) {
			cfg := settings.Default()
			if err := Check(cfg); err != nil {
				t.Fatalf("the defaults: %v", err)
			}
			change(t, &cfg)
			if err := Check(cfg); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
				t.Errorf("got %v", err)
			}
		})
	}
}
