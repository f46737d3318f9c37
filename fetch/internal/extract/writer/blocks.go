package writer

import (
	"bytes"
	"strings"
)

// maxNesting bounds the quotes and items around a block. Each is repeated on every line,
// so the Markdown of a page of unclosed quotes would be quadratic. Deeper ones are flattened.
const maxNesting = 12

// A container is a quote or a list's item, which marks each line inside it.
type container struct {
	first, rest string // the prefixes of its first line and of the others
	started     bool   // its first line is written
	adjoins     bool   // its first line needs no empty line before it
}

func quote() container { return container{first: "> ", rest: "> "} }

func item(marker string, adjoins bool) container {
	return container{first: marker, rest: strings.Repeat(" ", len(marker)), adjoins: adjoins}
}

// blocks puts finished blocks one after another, inside their containers.
type blocks struct {
	out        []byte
	containers []container
	flattened  int // the open containers past maxNesting
	count      int // of the blocks so far
	// isLoose says that the last block was not the first of its container. An item that
	// follows it is easier to find after an empty line.
	isLoose bool
}

func (b *blocks) enter(c container) {
	if len(b.containers) == maxNesting {
		b.flattened++
	} else {
		b.containers = append(b.containers, c)
	}
}

func (b *blocks) leave() {
	if b.flattened > 0 {
		b.flattened--
	} else {
		b.containers = b.containers[:len(b.containers)-1]
	}
}

// atStart reports whether the innermost container, or the document, is still empty.
func (b *blocks) atStart() bool {
	return b.count == 0 || len(b.containers) > 0 && !b.containers[len(b.containers)-1].started
}

// beginBlock writes what separates a new block from the last.
func (b *blocks) beginBlock() {
	started := 0
	for started < len(b.containers) && b.containers[started].started {
		started++
	}
	isFirst := started < len(b.containers)
	if b.count > 0 && (!isFirst || !b.containers[started].adjoins || b.isLoose) {
		b.writeLine(nil, b.containers[:started])
	}
	b.count, b.isLoose = b.count+1, !isFirst
}

func (b *blocks) addLine(line []byte) { b.writeLine(line, b.containers) }

func (b *blocks) writeLine(line []byte, within []container) {
	for i := range within {
		if c := &within[i]; c.started {
			b.out = append(b.out, c.rest...)
		} else {
			b.out, c.started = append(b.out, c.first...), true
		}
	}
	if len(line) == 0 {
		b.out = bytes.TrimRight(b.out, " ")
	}
	b.out = append(append(b.out, line...), '\n')
}
