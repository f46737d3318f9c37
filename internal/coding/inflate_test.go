package coding

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// sample has literals of very unequal frequency, so that some codes are long, and matches at all distances.
func sample(random *rand.Rand, size int) (text []byte) {
	for len(text) < size {
		if len(text) == 0 || random.IntN(3) > 0 {
			text = append(text, byte(random.ExpFloat64()*12))
			continue
		}
		distance := 1 + random.IntN(1+random.IntN(len(text)))>>random.IntN(12)
		for range random.IntN(1 + random.IntN(300)) {
			text = append(text, text[len(text)-distance])
		}
	}
	return text
}

// gzipAt flushes half way if it is given a name.
func gzipAt(text []byte, level int, name string) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, level)
	w.Name = name
	_, _ = w.Write(text[:len(text)/2])
	if name != "" {
		_ = w.Flush()
	}
	_, _ = w.Write(text[len(text)/2:])
	_ = w.Close()
	return slices.Grow(out.Bytes(), readAhead)
}

func TestGunzipAgreesWithTheLibrary(t *testing.T) {
	random, f := rand.New(rand.NewPCG(1, 2)), new(inflater)
	for round := range 120 {
		text := sample(random, random.IntN(1<<random.IntN(18)))
		src := gzipAt(text, round%12-2, []string{"", "page.html"}[random.IntN(2)])
		dst := make([]byte, len(text)+random.IntN(20))
		if size, ok := f.gunzip(dst, src); !ok || !bytes.Equal(dst[:size], text) {
			t.Fatalf("round %d: %d of %d bytes, and ok is %v", round, size, len(text), ok)
		}
		for range 20 {
			damaged := slices.Grow(slices.Clone(src), readAhead)
			damaged[random.IntN(min(len(src), 1<<random.IntN(16)))] ^= 1 << random.IntN(8)
			if size, ok := f.gunzip(dst, damaged); ok && !bytes.Equal(dst[:size], text) {
				t.Fatalf("round %d: damage goes unnoticed", round)
			}
		}
	}
}

// FuzzGunzip changes the deflate stream, and gives it the trailer that fits what the library makes
// of it. With a trailer left to the fuzzer, nearly every input would only fail its checksum.
func FuzzGunzip(f *testing.F) {
	const headerSize, trailerSize, room = 10, 8, 1 << 16
	header := gzipAt(nil, 0, "")[:headerSize:headerSize]
	for i, level := range []int{gzip.NoCompression, gzip.HuffmanOnly, gzip.BestSpeed, gzip.BestCompression, gzip.BestCompression} {
		member := gzipAt(sample(rand.New(rand.NewPCG(1, 2)), []int{20, 300, 600, 3000, 30}[i]), level, "")
		f.Add(member[headerSize:len(member)-trailerSize], uint8(i))
	}
	inflater, dst := new(inflater), make([]byte, room+256)
	f.Fuzz(func(t *testing.T, stream []byte, spare uint8) {
		unread := bytes.NewReader(stream)
		want, err := io.ReadAll(io.LimitReader(flate.NewReader(unread), room))
		if err == nil {
			stream = stream[:len(stream)-unread.Len()]
		}
		src := binary.LittleEndian.AppendUint32(slices.Concat(header, stream), crc32.ChecksumIEEE(want))
		src = slices.Grow(binary.LittleEndian.AppendUint32(src, uint32(len(want))), readAhead)
		size, ok := inflater.gunzip(slices.Clip(dst[:len(want)+int(spare)]), src)
		mustTake := err == nil && len(want) < room && len(stream) < maxBlocks // a block has more than eight bits
		if ok && !bytes.Equal(dst[:size], want) || mustTake && !ok {
			t.Errorf("got %q and %v, but the library gives %q and %v", dst[:size], ok, want, err)
		}
	})
}

// BenchmarkGunzip compares the two decoders on PostgreSQL's manual.
func BenchmarkGunzip(b *testing.B) {
	paths, _ := filepath.Glob("/usr/share/doc/postgresql-doc-15/html/sql-*.html")
	if len(paths) == 0 {
		b.Skip("Debian's postgresql-doc-15 is not installed")
	}
	var pages [][]byte
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		pages = append(pages, gzipAt(text, gzip.DefaultCompression, ""))
	}
	dst, f, library := make([]byte, 1<<20), new(inflater), new(Reader)
	for name, decode := range map[string]func(src []byte) bool{
		"own": func(src []byte) bool { _, ok := f.gunzip(dst, src); return ok },
		"library": func(src []byte) bool {
			r, err := library.Open(bytes.NewReader(src), []Coding{gzipCoding}, 1<<20)
			if err == nil {
				_, err = drain(dst, r, 1<<20)
			}
			return err == nil
		},
	} {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if !decode(pages[i%len(pages)]) {
					b.Fatal("it fails")
				}
			}
		})
	}
}
