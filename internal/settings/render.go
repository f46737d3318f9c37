package settings

import (
	"slices"
	"time"
)

// Render says which pages a browser runs, and how.
type Render struct {
	Mode        RenderMode    `toml:"mode" doc:"Which pages a browser runs: off, auto (only those that need it) or always."`
	Browser     string        `toml:"browser" local:"true" doc:"The path or name of Chromium or Chrome. If empty, the first that is found."`
	Tabs        int           `toml:"tabs" local:"true" doc:"How many pages this node renders at a time. 0 chooses by cores and memory."`
	Timeout     time.Duration `toml:"timeout" doc:"The time limit for rendering one page. Waiting for a host's turn does not count."`
	MaxRequests int           `toml:"max_requests" doc:"The most subrequests of one page."`
	WaitFor     string        `toml:"wait_for" doc:"A CSS selector that shows that the page is ready."`
	Scroll      bool          `toml:"scroll" doc:"Scroll to the end of the page, for as long as more comes."`
	Click       string        `toml:"click" doc:"A CSS selector, such as that of a \"more\" button. It is clicked for as long as more comes."`
	Block       []string      `toml:"block" doc:"Regular expressions. A subrequest that matches one is never made."`
	Screenshot  bool          `toml:"screenshot" doc:"Store a PNG of each rendered page in the WARC."`
	Rules       []RenderRule  `toml:"rule"`
}

// RenderRule replaces the keys that it sets, for URLs that match. The first match wins.
type RenderRule struct {
	Match   string     `toml:"match" doc:"A regular expression for the URLs that this rule applies to."`
	Mode    RenderMode `toml:"mode" doc:"Overrides the same key of [render]."`
	WaitFor *string    `toml:"wait_for" doc:"Overrides the same key of [render]."`
	Scroll  *bool      `toml:"scroll" doc:"Overrides the same key of [render]."`
	Click   *string    `toml:"click" doc:"Overrides the same key of [render]."`
}

// RenderMode says which pages a browser runs.
type RenderMode string

// The modes of rendering. In a rule, the empty mode is that of [render].
const (
	RenderOff    RenderMode = "off"
	RenderAuto   RenderMode = "auto"
	RenderAlways RenderMode = "always"
)

func (m RenderMode) isOn() bool { return m == RenderAuto || m == RenderAlways }

// Renders reports whether the settings may give any page to a browser.
func Renders(r Render) bool {
	return r.Mode.isOn() || slices.ContainsFunc(r.Rules, func(rule RenderRule) bool { return rule.Mode.isOn() })
}
