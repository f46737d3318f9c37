package rendering

// What stands before a page's URL in the WARC-Target-URI of its resource records.
const (
	DOMPrefix        = "urn:dom:"  // the settled DOM; it directly follows the page's request record
	ScreenshotPrefix = "urn:view:" // a PNG of the first screen, named as Browsertrix names it
)
