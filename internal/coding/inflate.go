package coding

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
)

// Undoing gzip is the largest cost of a real page. A streaming decoder reads a byte at a time and
// copies through a window. With all of the input and the output in memory, neither is needed. This
// decoder takes only the usual case, and leaves anything else, damage included, to the library.

const (
	tableBits     = 10 // a longer code is decoded bit by bit
	maxCodeLength = 15
	maxLiterals   = 288 // symbols in the alphabet of literals and lengths
	maxDistances  = 32
	endOfBlock    = 256
	// maxBlocks bounds the time for a body of empty blocks, each of which needs its tables built.
	maxBlocks = 1000
	// readAhead is the room that the input needs after its end, for a load of eight bytes.
	readAhead = 8
)

// A symbol is an entry of a decoding table: the code's length, the number of extra bits, a flag,
// and a literal or the base of a length or distance. It is 0 if the table has no such code.
type symbol uint32

const (
	extraShift         = 4
	isLiteral   symbol = 1 << 8
	isEnd       symbol = 1 << 9
	isMatchPart symbol = 1 << 10
	valueShift         = 16
)

// literalSymbol gives the meaning of a number in the alphabet of literals and lengths (RFC 1951, 3.2.5).
func literalSymbol(n int) symbol {
	switch {
	case n < endOfBlock:
		return isLiteral | symbol(n)<<valueShift
	case n == endOfBlock:
		return isEnd
	case n < 265:
		return matchSymbol(n-254, 0)
	case n < 285:
		extra := (n - 261) / 4
		return matchSymbol(3+(4+(n-261)%4)<<extra, extra)
	case n == 285:
		return matchSymbol(258, 0)
	}
	return 0
}

func distanceSymbol(n int) symbol {
	switch {
	case n < 4:
		return matchSymbol(n+1, 0)
	case n < 30:
		return matchSymbol(1+(2+n%2)<<(n/2-1), n/2-1)
	}
	return 0
}

func matchSymbol(base, extra int) symbol {
	return isMatchPart | symbol(base)<<valueShift | symbol(extra)<<extraShift
}

// huffman decodes one canonical Huffman code.
type huffman struct {
	table  [1 << tableBits]symbol
	counts [maxCodeLength + 1]int // of the codes of each length
	sorted [maxLiterals]symbol    // in the order of their codes
}

// build reports false if there are more codes than the lengths allow.
func (h *huffman) build(lengths []uint8, meaning func(int) symbol) bool {
	clear(h.counts[:])
	for _, length := range lengths {
		h.counts[length&maxCodeLength]++
	}
	var starts [maxCodeLength + 2]int
	for length, free := 1, 1; length <= maxCodeLength; length++ {
		if free = 2*free - h.counts[length]; free < 0 {
			return false
		}
		starts[length+1] = starts[length] + h.counts[length]
	}
	for n, length := range lengths {
		if length > 0 {
			h.sorted[starts[length]] = meaning(n) | symbol(length)
			starts[length]++
		}
	}
	// The table is doubled for each length, which repeats the shorter codes under all values of the new bit.
	h.table[0] = 0
	for length, code, next := 1, uint16(0), h.sorted[:]; length <= tableBits; length, code = length+1, code<<1 {
		copy(h.table[1<<(length-1):], h.table[:1<<(length-1)])
		for _, s := range next[:h.counts[length]] {
			h.table[bits.Reverse16(code)>>(16-length)] = s
			code++
		}
		next = next[h.counts[length]:]
	}
	return true
}

// long decodes a code that is not in the table.
func (h *huffman) long(input uint64) symbol {
	code, first, index := 0, 0, 0
	for _, count := range h.counts[1:] {
		code, input = code|int(input&1), input>>1
		if code-first < count {
			return h.sorted[index+code-first]
		}
		code, first, index = code<<1, (first+count)<<1, index+count
	}
	return 0
}

// inflater holds the tables, which it reuses.
type inflater struct {
	literals, distances huffman

	in  []byte
	bit int // the position in in
}

// gunzip decodes src, one gzip member without optional fields other than a name, and reports whether
// it could. src must have readAhead bytes of spare capacity. All of dst may be overwritten.
func (f *inflater) gunzip(dst, src []byte) (size int, ok bool) {
	const headerSize, trailerSize, hasName = 10, 8, 8
	if len(src) < headerSize+trailerSize || string(src[:3]) != "\x1f\x8b\x08" || src[3]&^hasName != 0 {
		return 0, false
	}
	trailer, start := src[len(src)-trailerSize:], headerSize
	declared := binary.LittleEndian.Uint32(trailer[4:])
	if int64(declared) > int64(len(dst)) {
		return 0, false
	}
	for named := src[3] == hasName; named && start < len(src); start++ {
		named = src[start] != 0
	}
	f.in, f.bit = src[:len(src)+readAhead], 8*start
	for blocks, last := 1, false; !last; blocks++ {
		header := f.take(3)
		last = header&1 != 0
		switch header >> 1 {
		case 0:
			size, ok = f.storedBlock(dst, size)
		case 1:
			f.fixedCodes()
			size, ok = f.block(dst, size)
		case 2:
			if ok = f.dynamicCodes(); ok {
				size, ok = f.block(dst, size)
			}
		default:
			ok = false
		}
		if !ok || blocks > maxBlocks || f.bit > 8*(len(src)-trailerSize) {
			return 0, false
		}
	}
	return size, (f.bit+7)/8 == len(src)-trailerSize && uint32(size) == declared && crc32.ChecksumIEEE(dst[:size]) == binary.LittleEndian.Uint32(trailer)
}

// peek returns the next 57 bits or more; zeros past the end.
func (f *inflater) peek() uint64 {
	if f.bit/8+8 > len(f.in) {
		return 0
	}
	return binary.LittleEndian.Uint64(f.in[f.bit/8:]) >> (f.bit & 7)
}

func (f *inflater) take(n int) int {
	value := int(f.peek() & (1<<n - 1))
	f.bit += n
	return value
}

func (f *inflater) storedBlock(dst []byte, size int) (int, bool) {
	f.bit = (f.bit + 7) &^ 7
	length, inverse := f.take(16), f.take(16)
	start := f.bit / 8
	if length != inverse^0xffff || start+length > len(f.in) || size+length > len(dst) {
		return 0, false
	}
	f.bit += 8 * length
	return size + copy(dst[size:], f.in[start:start+length]), true
}

func (f *inflater) fixedCodes() {
	var lengths [maxLiterals + maxDistances]uint8
	n := 0
	for _, run := range [...]struct{ end, length int }{{144, 8}, {256, 9}, {280, 7}, {maxLiterals, 8}, {len(lengths), 5}} {
		for ; n < run.end; n++ {
			lengths[n] = uint8(run.length)
		}
	}
	f.literals.build(lengths[:maxLiterals], literalSymbol)
	f.distances.build(lengths[maxLiterals:], distanceSymbol)
}

// dynamicCodes reads a block's code lengths, which have a Huffman code of their own (RFC 1951, 3.2.7).
func (f *inflater) dynamicCodes() bool {
	literals, distances, given := 257+f.take(5), 1+f.take(5), 4+f.take(4)
	order := [...]int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	var ofLengths [len(order)]uint8
	for _, n := range order[:given] {
		ofLengths[n] = uint8(f.take(3))
	}
	code := &f.distances // it is free until the lengths are read
	if !code.build(ofLengths[:], literalSymbol) {
		return false
	}
	var lengths [maxLiterals + maxDistances]uint8
	for n := 0; n < literals+distances; {
		s := code.table[f.peek()%(1<<tableBits)]
		f.bit += int(s & maxCodeLength)
		length, repeats := uint8(s>>valueShift), 1
		switch {
		case s == 0 || length == 16 && n == 0:
			return false
		case length == 16:
			length, repeats = lengths[n-1], 3+f.take(2)
		case length == 17:
			length, repeats = 0, 3+f.take(3)
		case length == 18:
			length, repeats = 0, 11+f.take(7)
		}
		if n+repeats > literals+distances {
			return false
		}
		for end := n + repeats; n < end; n++ {
			lengths[n] = length
		}
	}
	return f.literals.build(lengths[:literals], literalSymbol) && f.distances.build(lengths[literals:literals+distances], distanceSymbol)
}

// block decodes a block's symbols into dst from size on. It is the hot loop. One load has the
// bits of a whole match: at most 15 and 5 for its length, and 15 and 13 for its distance.
func (f *inflater) block(dst []byte, size int) (int, bool) {
	const word, mask = 16, 1<<tableBits - 1
	in, bit := f.in, uint(f.bit)
	for bit/8+8 <= uint(len(in)) {
		input := binary.LittleEndian.Uint64(in[bit/8:]) >> (bit & 7)
		s := f.literals.table[input&mask]
		if s == 0 {
			s = f.literals.long(input)
		}
		input, bit = input>>(s&maxCodeLength), bit+uint(s&maxCodeLength)
		if s&isLiteral != 0 {
			if size >= len(dst) {
				return 0, false
			}
			dst[size] = byte(s >> valueShift)
			size++
			if s = f.literals.table[input&mask]; s&isLiteral != 0 && size < len(dst) {
				dst[size] = byte(s >> valueShift)
				size, bit = size+1, bit+uint(s&maxCodeLength)
			}
			continue
		}
		if s&isMatchPart == 0 {
			f.bit = int(bit)
			return size, s&isEnd != 0
		}
		extra := s >> extraShift & 15
		length := int(s>>valueShift) + int(input&(1<<extra-1))
		input, bit = input>>extra, bit+uint(extra)
		if s = f.distances.table[input&mask]; s == 0 {
			s = f.distances.long(input)
		}
		extra = s >> extraShift & 15
		distance := int(s>>valueShift) + int(input>>(s&maxCodeLength)&(1<<extra-1))
		bit += uint(s&maxCodeLength + extra)
		from, end := size-distance, size+length
		switch {
		case s&isMatchPart == 0 || from < 0 || end > len(dst):
			return 0, false
		case distance >= word && end+word <= len(dst): // what is copied past end is overwritten later
			for ; size < end; size, from = size+word, from+word {
				*(*[word]byte)(dst[size:]) = [word]byte(dst[from:])
			}
		default:
			for size < end {
				size += copy(dst[size:end], dst[from:size])
			}
		}
		size = end
	}
	return 0, false
}
