package extract

// WantsText reports whether the settings ask for the text of the page at url, and for its
// Markdown. A nil Extractor asks for neither.
func (e *Extractor) WantsText(url string) (text, markdown bool) {
	if e == nil {
		return false, false
	}
	r := e.rules.forURL(url)
	return r.text, r.markdown
}
