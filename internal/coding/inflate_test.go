package coding

import (
	"bytes"
	"compress/gzip"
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

func FuzzGunzip(f *testing.F) {
	for level := range 3 {
		f.Add(gzipAt(sample(rand.New(rand.NewPCG(1, 2)), 600*level), level, ""))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		dst := make([]byte, 4096)
		size, ok := new(inflater).gunzip(dst, slices.Grow(slices.Clone(src), readAhead))
		if r, err := gzip.NewReader(bytes.NewReader(src)); ok && err == nil {
			if want, err := io.ReadAll(r); err == nil && !bytes.Equal(dst[:size], want) {
				t.Errorf("got %q, want %q", dst[:size], want)
			}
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
