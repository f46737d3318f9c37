package scan

import "bytes"

// Charset reports the charset labels of a page's meta elements, with the role Charset,
// and nothing else. It reads the head, and at least the first atLeast bytes. It returns
// true if the sink ended the scan.
func (s *Scanner) Charset(b []byte, atLeast int, sink Sink) (ended bool) {
	s.document = document{sink: sink, charsetsOnly: true, atLeast: atLeast}
	s.tags(b)
	ended = s.stopped
	s.document = document{}
	return ended
}

// openForCharset is open for a scan that wants only charsets.
func (s *Scanner) openForCharset(el element, b []byte, i int) int {
	switch {
	case el == elA && i > s.atLeast: // no head has an anchor, and nearly every body has one early
		return len(b)
	case el != elMeta:
	case s.has(attrCharset):
		s.report(Charset, attrCharset)
	case equalFold(bytes.TrimSpace(s.value(attrHTTPEquiv)), "content-type"):
		s.emit(Charset, charsetInContent(s.value(attrContent)))
	}
	if s.selfClosed && (s.svg > 0 || el == elSVG) {
		return i
	}
	return s.content(el, b, i)
}

// charsetInContent is the HTML standard's algorithm for extracting a character
// encoding from a meta element.
func charsetInContent(b []byte) []byte {
	for i := range b {
		if !hasFold(b[i:], "charset") {
			continue
		}
		equals := skipSpace(b, i+len("charset"))
		if equals == len(b) || b[equals] != '=' {
			continue
		}
		start := skipSpace(b, equals+1)
		if start < len(b) && (b[start] == '"' || b[start] == '\'') {
			return b[start+1 : find(b, start+1, b[start])]
		}
		return b[start:min(until(b, start, space), find(b, start, ';'))]
	}
	return nil
}
