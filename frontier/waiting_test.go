package frontier

import (
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/settings"
)

func TestWhyNamesTheOneThingThatAURLWaitsFor(t *testing.T) {
	for _, c := range []struct {
		says   string
		change func(*settings.Config)
		robots string
		second answer
	}{
		{says: "a.test may next be asked in 1s (politeness.delay)"},
		{says: "in 3s (delay in its [[host]] table)", change: func(c *settings.Config) {
			c.Hosts = []settings.Host{{Match: "a.test", Delay: new(3 * time.Second)}}
		}},
		{says: "in 9s (the Crawl-delay", robots: "Crawl-delay: 9"},
		{says: "backs off", second: withStatus(503)},
		{says: "raise crawl.max_pages.", change: func(c *settings.Config) { c.Crawl.MaxPages = 2 }},
		{says: "raise crawl.max_pages_per_host", change: func(c *settings.Config) { c.Crawl.MaxPagesPerHost = 2 }},
		{says: "raise max_pages in its [[host]]", change: func(c *settings.Config) { c.Hosts = []settings.Host{{Match: "a.test", MaxPages: 2}} }},
	} {
		w := web{"a/": page("a/1", "a/2"), "a/robots.txt": robotsFile(c.robots), "*": page()}
		if c.second != nil {
			w["a/1"] = c.second
		}
		r := newRig(t, w, c.change, "a/")
		r.step(3)
		r.commit()
		if why, err := r.Why(r.now, long("a/2"))(r.store); err != nil || !strings.Contains(why.Reason+".", c.says) {
			t.Errorf("got %q, %v; want %q", why.Reason, err, c.says)
		}
	}
}
