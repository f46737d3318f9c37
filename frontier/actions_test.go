package frontier

import (
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/settings"
)

func TestLinksThatActAreCountedExplainedAndFollowedOnRequest(t *testing.T) {
	w := web{"a/": page("a/logout", "img:a/?add-to-cart=1", "a/how-to-logout", "a/leave"), "a/leave": moved("a/sign-out")}
	r := newRig(t, w, func(c *settings.Config) { c.Fetch.CookiesFile = "cookies.txt" }, "a/", "a/cart/add/7")
	r.run()
	r.expect("outcomes", r.lines(), "a/ 200, a/cart/add/7 200, a/how-to-logout 200, a/leave 302")
	if got := r.Totals().Skipped.Actions; got != 3 {
		t.Errorf("%d links count as actions, want 3", got)
	}
	if got := r.Report(r.now).TurnedAway; len(got) > 0 {
		t.Errorf("their folders count as the most skipped: %v", got)
	}

	r.cfg.Fetch.CookiesFile = "" // `troupe why` does not know a stopped crawl's credentials
	r.crash()
	why, err := r.Why(r.now, long("a/logout"))(r.store)
	if err != nil || !strings.Contains(why.Reason, "log out; crawl.follow_actions") {
		t.Errorf("why: %q, %v", why.Reason, err)
	}

	r.cfg.Fetch.CookiesFile, r.cfg.Crawl.FollowActions = "cookies.txt", true
	r.crash()
	r.run()
	if got := r.Totals(); got.Skipped.Actions != 0 || got.Done != 7 {
		t.Errorf("with crawl.follow_actions, %d links are skipped and these are done: %v", got.Skipped.Actions, r.lines())
	}
}
