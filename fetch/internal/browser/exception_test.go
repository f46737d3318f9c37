//go:build browser

package browser

import (
	"errors"
	"strings"
	"testing"
)

func TestBrowserNamesASelectorThatItDoesNotKnow(t *testing.T) {
	w := startWeb(t, nil)
	for key, steps := range map[string]Steps{"render.click": {Click: "a:contains(x)"}, "render.wait_for": {WaitFor: "a:contains(x)"}} {
		page := scripted("<p>Enough text for a page that is not blank.", "")
		page.Steps = steps
		_, err := w.browser.Render(t.Context(), page, w.request)
		if _, ok := errors.AsType[*PageError](err); !ok || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %q", key, err)
		}
	}
}
