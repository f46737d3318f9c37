package browser

import (
	"context"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"

	"github.com/troupe-crawler/troupe/internal/urls"
)

// cookies keeps a tab's cookies in step with the crawl's jar, for one page. The jar is the
// truth, and makes every Cookie header. The tab has cookies only so that scripts can read and set them.
type cookies struct {
	tab *tab
	url string // of the page

	mu      sync.Mutex
	fromJar map[cookieID]*http.Cookie // as the jar last gave them
	inTab   map[cookieID]*http.Cookie // as they were last read from the tab
	changes [][]byte                  // by scripts, which the jar has not been told
}

// cookieID tells cookies apart. The domain is "" for a cookie of the page's host alone.
type cookieID struct{ name, domain, path string }

func idOf(c *http.Cookie) cookieID {
	return cookieID{c.Name, strings.TrimPrefix(c.Domain, "."), c.Path}
}

// start replaces what the tab's last page left with the jar's cookies.
func (c *cookies) start(ctx context.Context, jar [][]byte) error {
	if c.tab.hasCookies {
		if _, err := cdp.Call(ctx, c.tab.process.browser, storage.ClearCookies, storage.ClearCookiesParams{BrowserContextID: c.tab.storage}); err != nil {
			return err
		}
	}
	return c.update(ctx, jar)
}

// update makes the changes in the tab that the jar has had since it last gave its cookies.
func (c *cookies) update(ctx context.Context, jar [][]byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.replace(ctx, map[cookieID]*http.Cookie{}, jar)
}

// add is update for cookies that the jar gave to another page of the origin. It removes none, since that page may have another path.
func (c *cookies) add(ctx context.Context, jar [][]byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.replace(ctx, maps.Clone(c.fromJar), jar)
}

// replace adds the jar's cookies to latest, and makes the tab have those. The caller holds mu.
func (c *cookies) replace(ctx context.Context, latest map[cookieID]*http.Cookie, jar [][]byte) error {
	for _, line := range jar {
		if cookie := parseCookie(string(line)); cookie != nil {
			latest[idOf(cookie)] = cookie
		}
	}
	changed := differences(c.fromJar, latest)
	c.fromJar = latest
	if len(changed) == 0 {
		return nil
	}
	if err := c.collectChanges(ctx); err != nil {
		return err
	}
	for _, cookie := range changed { // one at a time, so that a cookie which the browser rejects costs no other
		param := &network.CookieParam{URL: c.url, Name: cookie.Name, Value: cookie.Value, Domain: cookie.Domain, Path: cookie.Path, Secure: cookie.Secure}
		if cookie.MaxAge < 0 {
			param.Expires = 1
		}
		_, _ = cdp.Call(ctx, c.tab.process.browser, storage.SetCookies, storage.SetCookiesParams{Cookies: []*network.CookieParam{param}, BrowserContextID: c.tab.storage})
	}
	var err error
	c.inTab, err = c.read(ctx)
	return err
}

// takeChanges returns what scripts have set or deleted since the last call, as Set-Cookie values.
func (c *cookies) takeChanges(ctx context.Context) ([][]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.collectChanges(ctx)
	changes := c.changes
	c.changes = nil
	return changes, err
}

func (c *cookies) collectChanges(ctx context.Context) error {
	latest, err := c.read(ctx)
	if err != nil {
		return err
	}
	for _, cookie := range differences(c.inTab, latest) {
		c.changes = append(c.changes, formatCookie(cookie))
	}
	c.inTab = latest
	return nil
}

// read returns the tab's cookies for the page's host.
func (c *cookies) read(ctx context.Context) (map[cookieID]*http.Cookie, error) {
	all, err := cdp.Call(ctx, c.tab.process.browser, storage.GetCookies, storage.GetCookiesParams{BrowserContextID: c.tab.storage})
	if err != nil {
		return nil, err
	}
	c.tab.hasCookies = len(all.Cookies) > 0
	host, found := urls.Split(c.url).Host, map[cookieID]*http.Cookie{}
	for _, stored := range all.Cookies {
		cookie := &http.Cookie{Name: stored.Name, Value: stored.Value, Path: stored.Path, Secure: stored.Secure}
		if strings.HasPrefix(stored.Domain, ".") && strings.HasSuffix("."+host, stored.Domain) {
			cookie.Domain = stored.Domain
		} else if stored.Domain != host {
			continue
		}
		if !stored.Session {
			cookie.Expires = time.Unix(int64(stored.Expires), 0)
		}
		found[idOf(cookie)] = cookie
	}
	return found, nil
}

// differences returns the cookies that turn before into after. One that is gone has a negative MaxAge.
func differences(before, after map[cookieID]*http.Cookie) (changed []*http.Cookie) {
	for id, cookie := range after {
		if before[id] == nil || before[id].Value != cookie.Value {
			changed = append(changed, cookie)
		}
	}
	for id, cookie := range before {
		if after[id] == nil {
			changed = append(changed, &http.Cookie{Name: cookie.Name, Domain: cookie.Domain, Path: cookie.Path, Secure: cookie.Secure, MaxAge: -1})
		}
	}
	return changed
}

// parseCookie and formatCookie leave only the attributes to net/http. It rejects or changes
// names and values that browsers accept, such as JSON.
func parseCookie(line string) *http.Cookie {
	pair, attributes, _ := strings.Cut(line, ";")
	cookie, err := http.ParseSetCookie("name=;" + attributes)
	if err != nil {
		return nil
	}
	cookie.Name, cookie.Value, _ = strings.Cut(pair, "=")
	return cookie
}

func formatCookie(cookie *http.Cookie) []byte {
	attributes := *cookie
	attributes.Name, attributes.Value = "name", ""
	return []byte(cookie.Name + "=" + cookie.Value + strings.TrimPrefix(attributes.String(), "name="))
}
