package model

// RequisiteType says how a page names a requisite, where that changes how the requisite is
// read or reported. The numbers are stored, and must stay below 16.
type RequisiteType uint8

// The types of requisite.
const (
	PlainRequisite RequisiteType = iota // also every URL that is no requisite
	Manifest                            // a web app manifest, which is searched for icons
	LazyImage                           // named in data-src or a like attribute
	Frame                               // searched for its own requisites, even outside the scope
	Import                              // a module that a script or an import map names
	ManifestIcon
	PreviewImage // og:image
	Feed
	Favicon // a /favicon.ico that no page names, and that the site has not denied having
	// GuessedFavicon is a /favicon.ico that has no answer yet. It becomes a Favicon, or ends without an outcome.
	GuessedFavicon
	Module   // a module that a script or link element loads; like an Import, it is read with its page's import map
	InSrcdoc // named in the srcdoc of an iframe
)

// Optional reports whether a page shows without such a requisite, or names it in a way that
// only scripts understand. A report does not count a missing one as a fault unless asked to.
func (t RequisiteType) Optional() bool { return t > Manifest && t != Module }

// String is the value of [Outcome.Requisite]. It is empty unless t is optional.
func (t RequisiteType) String() string {
	return [16]string{
		LazyImage: "lazy_image", Frame: "frame", Import: "import", ManifestIcon: "manifest_icon",
		PreviewImage: "og_image", Feed: "feed", Favicon: "favicon", GuessedFavicon: "favicon", InSrcdoc: "srcdoc",
	}[t%16]
}
