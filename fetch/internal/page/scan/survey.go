package scan

import "bytes"

// A Surveyor is a [Sink] that also hears of the markup around the values.
type Surveyor interface {
	Sink
	// Open comes before the values of a start tag.
	Open(tag *Tag)
	// CloseLink is the end tag of an a element.
	CloseLink()
	// WantsText reports whether the text before the next tag should go to Text.
	WantsText() bool
	Text(text []byte)
}

// Tag is a start tag. It is valid until the next tag is read.
type Tag struct {
	// Start and End are the offsets of the tag, or of a style element with its content.
	Start, End int

	name       []byte
	attributes []attribute
	decoder    Scanner // for its buffers; those of the scan may hold a value that is being reported
}

type attribute struct{ key, value []byte }

// Is reports whether the tag has this name.
func (t *Tag) Is(lower string) bool { return equalFold(t.name, lower) }

// Value decodes an attribute. The value is empty if there is none, and valid until the next call.
func (t *Tag) Value(lower string) []byte {
	for _, a := range t.attributes {
		if equalFold(a.key, lower) {
			return t.decoder.unescape(t.decoder.recode(a.value), true)
		}
	}
	return nil
}

// HasWord reports whether an attribute is a list that has the word lower.
func (t *Tag) HasWord(key, lower string) bool { return hasWord(t.Value(key), lower) }

// read keeps the attributes in b, which is the rest of a whole tag after its name.
func (t *Tag) read(b []byte) {
	t.attributes = t.attributes[:0]
	for key, value := range eachAttribute(b) {
		if len(t.attributes) == maxAttributes {
			return
		}
		t.attributes = append(t.attributes, attribute{key, value})
	}
}

// Survey is [Scanner.HTML] with requisites, that stops at every tag. It has a loop of its own, so that the loop of a crawl pays nothing for it.
func (s *Scanner) Survey(b []byte, o Options, surveyor Surveyor) {
	o.Requisites = true
	s.document = document{Options: o, sink: surveyor}
	var tag Tag
	tag.decoder.Decoder = o.Decoder
	for i := 0; i < len(b) && !s.stopped; {
		start := find(b, i, '<')
		if start > i && s.inert == 0 && surveyor.WantsText() {
			surveyor.Text(s.unescape(s.recode(b[i:min(start, i+maxTitle)]), false))
		}
		if start+2 >= len(b) {
			break
		}
		i = s.surveyMarkup(b, start, &tag, surveyor)
	}
	s.document = document{}
}

// surveyMarkup reads what begins with the "<" at start, and returns where to go on.
func (s *Scanner) surveyMarkup(b []byte, start int, tag *Tag, surveyor Surveyor) int {
	i, closing := start+1, bytes.HasPrefix(b[start:], []byte("</"))
	if closing {
		i++
	}
	if class[b[i]]&letter == 0 {
		return s.declaration(b, i, closing)
	}
	nameEnd, el := until(b, i+1, endsName), elOther
	if elementIndex.mayHave(b[i], nameEnd-i) {
		el = elementNamed(b[i:nameEnd])
	}
	if closing {
		if el == elA {
			surveyor.CloseLink()
		}
		s.close(el)
		return skipTag(b, nameEnd)
	}
	end, whole := s.readTag(b, nameEnd)
	if !whole {
		return len(b)
	}
	if s.inert == 0 {
		tag.Start, tag.End, tag.name = start, end, b[i:nameEnd]
		if el == elStyle {
			tag.End = rawEnd(b, end, "style")
		}
		tag.read(b[nameEnd:end])
		surveyor.Open(tag)
		s.requisites(el)
		s.optionalRequisites(el, b[nameEnd:end])
	}
	return s.open(el, b, end)
}
