package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/andybalholm/cascadia"

	"github.com/troupe-crawler/troupe/internal/settings"
)

func (k *checker) render(r settings.Render, output settings.Output) {
	k.renderRule("render", RenderRule{Mode: r.Mode, WaitFor: &r.WaitFor, Click: &r.Click})
	for i, rule := range r.Rules {
		key := indexed("render.rule", i)
		k.pattern(key+".match", rule.Match)
		k.renderRule(key, rule)
	}
	for i, pattern := range r.Block {
		k.pattern(indexed("render.block", i), pattern)
	}
	k.between("render.tabs", r.Tabs, 0, 256)
	if !settings.Renders(r) { // a program that builds its Config without this table leaves the limits at zero
		return
	}
	k.positive("render.timeout", r.Timeout)
	k.between("render.max_requests", r.MaxRequests, 0, 10_000)
	if r.Screenshot && !slices.Contains(output.Formats, WARC) {
		k.fail("render.screenshot", "is true, but there is no WARC to store it in", `add "warc" to output.formats`)
	}
}

func (k *checker) renderRule(table string, rule RenderRule) {
	oneOf(k, table+".mode", cmp.Or(rule.Mode, RenderOff), RenderOff, RenderAuto, RenderAlways)
	k.browserSelector(table+".wait_for", rule.WaitFor)
	k.browserSelector(table+".click", rule.Click)
}

func (k *checker) browserSelector(key string, selector *string) {
	if selector == nil || *selector == "" {
		return
	}
	if _, err := cascadia.Compile(*selector); err != nil {
		k.fail(key, fmt.Sprintf("has the selector %q (%v)", *selector, err), `use CSS such as "main .item"`)
	}
}
