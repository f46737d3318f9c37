package scan

import (
	"bytes"
	"iter"
	"path"
	"strings"
)

// optionalRequisites reports the requisites whose role is not [Requisite]. attributes is the
// markup of the last tag after its name. It is read again here, so that a scan without
// requisites need not know these attributes.
func (s *Scanner) optionalRequisites(el element, attributes []byte) {
	switch el {
	case elFrame, elIframe:
		s.report(Frame, attrSrc)
		for name, value := range eachAttribute(attributes) {
			if el == elIframe && equalFold(name, "srcdoc") {
				s.emit(Srcdoc, s.unescape(s.recode(value), true))
				break
			}
		}
	case elLink:
		if hasWord(s.values[attrRel], "alternate") && s.has(attrRel) && isOneOf(s.value(attrType), "application/rss+xml", "application/atom+xml", "application/feed+json") {
			s.report(Feed, attrHref)
		}
	case elMeta:
		for name, value := range eachAttribute(attributes) {
			if isOneOf(name, "property", "name") && isOneOf(value, "og:image", "og:image:url", "og:image:secure_url", "twitter:image") {
				s.report(PreviewImage, attrContent)
			}
		}
	}
	if bytes.IndexByte(attributes, '-') < 0 {
		return
	}
	for name, value := range eachAttribute(attributes) {
		// A value with a brace is a template, which a script fills in.
		if hasFold(name, "data-") && bytes.IndexByte(value, '{') < 0 {
			s.lazy(el, name[len("data-"):], value)
		}
	}
}

// lazy reports the addresses in a data- attribute that a script copies to src, srcset or style.
func (s *Scanner) lazy(el element, name, raw []byte) {
	value := func() []byte { return bytes.TrimSpace(s.unescape(s.recode(raw), true)) }
	isMedia := el == elImg || el == elSource || el == elVideo || el == elAudio
	switch {
	case isOneOf(name, "srcset", "lazy-srcset", "original-set", "bgset"):
		s.srcset(LazyImage, value())
	case isOneOf(name, "src", "lazy-src") && el == elIframe:
		s.emit(Frame, value())
	case isOneOf(name, "src", "lazy-src", "poster") && isMedia:
		s.emit(LazyImage, value())
	case isOneOf(name, "src", "lazy-src", "original", "original-src", "lazy", "lazyload", "echo", "bg", "background", "background-image", "bg-image"):
		// These names are also used for colours, flags and ids.
		address := value()
		if hasFold(address, "url(") {
			if _, ok := s.cssURL(address, len("url(")); ok {
				s.emit(LazyImage, s.address)
			}
		} else if namesImage(address) || isMedia && bytes.IndexByte(address, '/') >= 0 {
			s.emit(LazyImage, address)
		}
	}
}

func namesImage(address []byte) bool {
	file, _, _ := strings.Cut(string(address), "?")
	return isOneOf([]byte(path.Ext(file)), ".jpg", ".jpeg", ".png", ".gif", ".webp", ".avif", ".svg")
}

// inlineScript reports what the text of the last tag, a script element, imports.
func (s *Scanner) inlineScript(text []byte) {
	switch kind := s.value(attrType); {
	case s.has(attrSrc):
	case isOneOf(kind, "module"):
		s.imports(s.recode(text))
	case isOneOf(kind, "importmap"):
		s.emit(ImportMap, s.recode(text))
	}
}

// eachAttribute yields the names and the undecoded values in the markup of a tag after its name.
func eachAttribute(b []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for i := 0; i < len(b); {
			if class[b[i]]&endsName != 0 {
				i++
				continue
			}
			end := until(b, i+1, endsKey)
			from, to, next := attributeValue(b, end)
			if !yield(b[i:end], b[from:to]) {
				return
			}
			i = next
		}
	}
}

// isOneOf reports whether text is one of the words in lower, in any ASCII case and with any space around it.
func isOneOf(text []byte, lower ...string) bool {
	text = bytes.TrimSpace(text)
	for _, word := range lower {
		if equalFold(text, word) {
			return true
		}
	}
	return false
}
