package browser

import "github.com/troupe-crawler/troupe/internal/wire"

// Page is a fetched page, and how it is to be rendered.
type Page struct {
	URL     string         // with its #/route, if it has one
	Headers []*wire.Header // of its response
	HTML    []byte         // in Charset
	Charset string         // which its scripts and style sheets inherit; "" means UTF-8
	XHTML   bool           // it was served as XML, in which <script/> is a whole element
	Cookies [][]byte       // those that its scripts may read, as Set-Cookie values
	Steps   Steps
}

// Steps are the settings that a [[render.rule]] can change for a page.
type Steps struct {
	WaitFor string `json:"waitFor"`
	Scroll  bool   `json:"scroll"`
	Click   string `json:"click"`
	// NeverClick is a pattern for the labels of what Click must leave alone. The browser sets it.
	NeverClick string `json:"neverClick"`
}

// Result is a rendered page.
type Result struct {
	DOM         []byte   // as HTML in UTF-8, with open shadow roots in place of their hosts' children
	Screenshot  []byte   // a PNG, if the settings ask for one
	Redirect    string   // the other document that a script wanted to load
	Unsettled   bool     // the page was taken as it was at the timeout
	Cookies     [][]byte // what scripts have set since the last subrequest, as Set-Cookie values
	Subrequests []Subrequest
}

// Subrequest is a request that a page wanted to make, and what became of it.
type Subrequest struct {
	Method, URL string
	Fate        Fate
	Status      int    // 0 without an answer
	Reason      string // unless it was fetched or cached
}

// Fate is what became of a subrequest.
type Fate string

// The fates. Only Refused and Failed mean that the page may lack something that the user wants.
const (
	Fetched Fate = "fetched"
	Cached  Fate = "cached"  // or shared with another request for the same URL
	Skipped Fate = "skipped" // not needed: an image, a beacon, polling, or a match of render.block
	Avoided Fate = "avoided" // it would log out, or add to a cart
	Refused Fate = "refused" // a rule or a limit forbids it
	Failed  Fate = "failed"  // no answer, or a status of 400 or above
)

// PageError says why a page could not be rendered, although the browser works.
type PageError struct{ reason string }

func (e *PageError) Error() string { return e.reason }
