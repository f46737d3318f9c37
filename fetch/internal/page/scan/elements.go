package scan

import "bytes"

// maxTitle bounds the markup that is decoded for a title: one that is never closed
// takes in the rest of the page.
const maxTitle = 16 << 10

// open acts on the start tag that ends before i, and returns where to go on.
func (s *Scanner) open(el element, b []byte, i int) int {
	if s.charsetsOnly {
		return s.openForCharset(el, b, i)
	}
	switch el {
	case elA:
		s.report(Link, s.href())
		return i
	case elArea:
		s.report(Link, attrHref)
	case elFrame, elIframe:
		s.report(Link, attrSrc)
	case elLink:
		if s.has(attrRel) && hasWord(s.values[attrRel], "next") {
			s.report(Link, attrHref)
		} else if s.Related && s.isRelated() {
			s.report(Related, attrHref)
		}
	case elBase:
		s.report(Base, attrHref)
	case elMeta:
		s.meta()
	}
	if s.selfClosed && (s.XML || s.svg > 0 || el == elSVG) {
		return i
	}
	return s.content(el, b, i)
}

// isRelated reports whether the last tag, a link element, names its page's canonical URL or a translation.
func (s *Scanner) isRelated() bool {
	rel := s.value(attrRel)
	return hasWord(rel, "canonical") || s.has(attrHreflang) && hasWord(rel, "alternate")
}

// content skips the text of an element in which tags do not count.
func (s *Scanner) content(el element, b []byte, i int) int {
	switch el {
	case elSVG:
		s.svg++
	case elTemplate:
		if s.inert > 0 || !s.has(attrShadowRootMode) {
			s.inert++
		}
	case elScript:
		end := scriptEnd(b, i)
		if s.Requisites {
			s.inlineScript(b[i:end])
		}
		return end
	case elPlaintext:
		return len(b)
	case elIframe, elNoembed, elNoframes, elTextarea, elXmp:
		return rawEnd(b, i, elementNames[el])
	case elStyle:
		end := rawEnd(b, i, "style")
		if s.Requisites {
			s.css(s.recode(b[i:end]))
		}
		return end
	case elTitle:
		if s.svg == 0 {
			end := rawEnd(b, i, "title")
			if !s.charsetsOnly {
				s.emit(Title, s.unescape(s.recode(b[i:min(end, i+maxTitle)]), false))
			}
			return end
		}
	}
	return i
}

func (s *Scanner) close(el element) {
	switch {
	case el == elSVG && s.svg > 0:
		s.svg--
	case el == elTemplate && s.inert > 0:
		s.inert--
	}
}

func (s *Scanner) meta() {
	if !s.has(attrContent) {
		return
	}
	if equalFold(bytes.TrimSpace(s.value(attrHTTPEquiv)), "refresh") {
		if target, role, ok := RefreshTarget(s.value(attrContent)); ok {
			s.emit(role, target)
		}
	}
	if name := bytes.TrimSpace(s.value(attrName)); equalFold(name, "robots") || len(name) > 0 && equalFold(name, s.Token) {
		s.report(Robots, attrContent)
	}
}

func (s *Scanner) requisites(el element) {
	switch el {
	case elImg, elSource:
		s.report(Requisite, attrSrc)
		s.srcset(Requisite, s.value(attrSrcset))
	case elVideo:
		s.report(Requisite, attrSrc)
		s.report(Requisite, attrPoster)
	case elAudio, elEmbed, elTrack:
		s.report(Requisite, attrSrc)
	case elScript, elImage, elUse:
		if isOneOf(s.value(attrType), "module") {
			s.report(Module, attrSrc)
		} else {
			s.report(Requisite, attrSrc)
		}
		if s.svg > 0 {
			s.report(Requisite, s.href())
		}
	case elInput:
		if equalFold(s.value(attrType), "image") {
			s.report(Requisite, attrSrc)
		}
	case elObject:
		s.report(Requisite, attrData)
	case elLink:
		if role, ok := requisiteRel(s.value(attrRel)); ok {
			s.report(role, attrHref)
			s.srcset(Requisite, s.value(attrImageSrcset))
		}
	}
	s.report(Requisite, attrBackground)
	s.css(s.value(attrStyle))
}

// hasWord reports whether a list of words has the word lower, in any ASCII case.
func hasWord(list []byte, lower string) bool {
	for i := skipSpace(list, 0); i < len(list); {
		end := until(list, i, space)
		if equalFold(list[i:end], lower) {
			return true
		}
		i = skipSpace(list, end)
	}
	return false
}

// requisiteRel returns the role of a link element with this rel, if a browser fetches it.
func requisiteRel(rel []byte) (role Role, ok bool) {
	for word := range bytes.FieldsSeq(rel) {
		switch {
		case equalFold(word, "icon"):
			return Icon, true
		case equalFold(word, "manifest"):
			return Manifest, true
		case equalFold(word, "modulepreload"):
			return Module, true
		case isOneOf(word, "stylesheet", "apple-touch-icon", "apple-touch-icon-precomposed", "mask-icon", "preload"):
			return Requisite, true
		}
	}
	return Requisite, false
}

// href prefers href to the older xlink:href, which only SVG knows.
func (s *Scanner) href() attr {
	if s.svg > 0 && !s.has(attrHref) {
		return attrXlinkHref
	}
	return attrHref
}

func (s *Scanner) has(a attr) bool { return s.present&(1<<a) != 0 }

// value decodes an attribute of the last tag. It is valid until the next call.
func (s *Scanner) value(a attr) []byte {
	if !s.has(a) {
		return nil
	}
	if isPlain(s.values[a]) {
		return s.values[a]
	}
	return s.unescape(s.recode(s.values[a]), true)
}

func (s *Scanner) report(role Role, a attr) {
	if s.has(a) {
		s.emit(role, s.value(a))
	}
}

func (s *Scanner) emit(role Role, value []byte) {
	if s.inert == 0 && !s.stopped {
		s.stopped = !s.sink.Found(role, value)
	}
}
