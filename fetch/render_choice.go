package fetch

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/troupe-crawler/troupe/fetch/internal/browser"
	"github.com/troupe-crawler/troupe/fetch/internal/page"
	"github.com/troupe-crawler/troupe/fetch/internal/page/shell"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// fewLinks is the most links that a page may have and still be searched for content while
// rendering is off. Ordinary pages have more, so the hint costs them nothing.
const fewLinks = 3

// renderRule says whether and how some pages are rendered.
type renderRule struct {
	match *regexp.Regexp
	mode  settings.RenderMode
	steps browser.Steps
}

// renderRules is [render] with its rules.
type renderRules struct {
	on       bool // any page may be rendered
	rules    []renderRule
	fallback renderRule
}

func newRenderRules(cfg settings.Render) (renderRules, error) {
	r := renderRules{on: settings.Renders(cfg)}
	r.fallback = renderRule{mode: cfg.Mode, steps: browser.Steps{WaitFor: cfg.WaitFor, Scroll: cfg.Scroll, Click: cfg.Click}}
	for _, given := range cfg.Rules {
		match, err := regexp.Compile(given.Match)
		if err != nil {
			return r, fmt.Errorf("render.rule: %w", err)
		}
		r.rules = append(r.rules, renderRule{match, cmp.Or(given.Mode, cfg.Mode), browser.Steps{
			WaitFor: *cmp.Or(given.WaitFor, &cfg.WaitFor), Scroll: *cmp.Or(given.Scroll, &cfg.Scroll), Click: *cmp.Or(given.Click, &cfg.Click),
		}})
	}
	return r, nil
}

func (r *renderRules) find(url string) *renderRule {
	for i := range r.rules {
		if r.rules[i].match.MatchString(url) {
			return &r.rules[i]
		}
	}
	return &r.fallback
}

// needsBrowser reports whether the body is left to a Renderer, and is not parsed here.
func (x *exchange) needsBrowser(body []byte, policy *bodyPolicy) bool {
	rules, url := &x.fetcher.rendered, x.job.lease.Url
	if !rules.on || !x.canBeRendered(body, policy) {
		return false
	}
	switch rules.find(url).mode {
	case settings.RenderAlways:
		return true
	case settings.RenderAuto:
		return strings.Contains(url, "#") || shell.Is(body) // only a script knows a route's page
	}
	return false
}

// renderMode returns the mode that applies to the page, as [wire.Visit] stores it.
func (x *exchange) renderMode() string {
	rules := &x.fetcher.rendered
	if !rules.on || x.job.kind != model.KindPage {
		return ""
	}
	if mode := rules.find(x.job.lease.Url).mode; mode != settings.RenderOff {
		return string(mode)
	}
	return ""
}

// hasNewRenderMode reports whether the page was last visited under another mode, and may be rendered now.
func (x *exchange) hasNewRenderMode() bool {
	last := x.job.lease.GetLast()
	if last == nil {
		return false
	}
	mode := x.renderMode()
	return mode != "" && mode != last.RenderMode
}

// receivedNeedsBrowser is needsBrowser for a body that has not been decoded yet.
func (x *exchange) receivedNeedsBrowser(policy *bodyPolicy) (bool, error) {
	if !policy.parse {
		return false, nil
	}
	body, problem, err := x.response.decode(x.job.ctx, policy.decoded.size)
	defer x.response.decoded.Release()
	return err == nil && problem == nil && x.needsBrowser(body, policy), err
}

// missesBrowser reports whether rendering is off, and the page, which has been parsed, looks as if it needs it.
func (x *exchange) missesBrowser(body []byte, policy *bodyPolicy) bool {
	links := 0
	for link := range model.Links(x.result.Links).All() {
		if link.Kind == model.KindPage {
			links++
		}
		if links > fewLinks {
			return false
		}
	}
	return !x.fetcher.rendered.on && x.result.Forward == "" && x.canBeRendered(body, policy) && shell.Is(body)
}

// canBeRendered reports whether the body is a whole HTML page.
func (x *exchange) canBeRendered(body []byte, policy *bodyPolicy) bool {
	kind, r := x.job.kind, x.result
	return policy.parse && (kind == model.KindPage || kind == model.KindTask) && x.request.method == http.MethodGet &&
		len(body) > 0 && !r.Truncated && r.ErrorKind == "" && isHTML(mediaType(r.ContentType)) && !page.OpensAsSitemap(body)
}
