// Package survey describes a stored response in the detail that an audit needs: every
// reference with its text and line, and every name that a fragment can point to.
//
// A crawl makes no survey. Package fetch makes one from a WARC record when a report asks for it.
package survey

import "net/http"

// Page is what a response holds.
type Page struct {
	Header http.Header
	// Excerpt is the start of the body.
	Excerpt []byte

	HTML       bool // the members below References are filled in
	Whole      bool // the body was not cut short
	References []Reference

	Names      []string // each id, and the name of each a element
	Canonical  string   // resolved
	TitleLine  int
	Password   bool   // it has a field for a password
	Scripts    bool   // it has a script element
	Shell      bool   // it is empty until its scripts have run
	Forwards   bool   // a refresh with a short delay leads to another page
	ForwardsTo string // that page's URL, if it is http or https
	Upgrades   bool   // its Content-Security-Policy makes browsers use https for http requisites
}

// Reference is one place at which a document names a URL.
type Reference struct {
	Use  Use
	Href string // as written
	URL  string // resolved, without its fragment; "" if Href is no http or https URL
	Text string // a link's text, or an image's alt
	Line int    // from 1; 0 if it is not known
}

// Use is what a document does with a URL.
type Use uint8

// The uses.
const (
	Link      Use = iota // a visitor can go there
	Frame                // it is shown inside the page
	Requisite            // the page needs it
	Lazy                 // an image or a frame that a script loads later
	Metadata             // a requisite for other programs, such as a feed or og:image
	Related              // the target of a canonical or hreflang link
	Listed               // an entry of a sitemap
)
