package scan

import (
	"strings"
	"testing"
)

type counter int

func (c *counter) Found(Role, []byte) bool {
	*c++
	return true
}

// hotCases returns a scan of each kind, which fails unless it finds what is there.
func hotCases(t testing.TB) map[string]func() {
	page := []byte(strings.Repeat(`<div class="card"><img src="/a.png" srcset="/b.png 2x"><p>Some <em>words</em> of text.</p>
<a class="link" href="/list?page=2&amp;sort=new">More</a></div>`, 100))
	sheet := []byte(strings.Repeat(".card > .title{margin:0 auto;background:url(/a.png)}\n", 100))
	var (
		s     Scanner
		found counter
	)
	expect := func(want counter) {
		if found != want {
			t.Fatalf("found %d, want %d", found, want)
		}
		found = 0
	}
	return map[string]func(){
		"links":      func() { s.HTML(page, Options{}, &found); expect(100) },
		"requisites": func() { s.HTML(page, Options{Requisites: true}, &found); expect(300) },
		"css":        func() { s.CSS(sheet, &found); expect(100) },
	}
}

func TestScanningAllocatesNothing(t *testing.T) {
	for name, scan := range hotCases(t) {
		if n := testing.AllocsPerRun(10, scan); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func BenchmarkScan(b *testing.B) {
	for _, name := range []string{"links", "requisites", "css"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for scan := hotCases(b)[name]; b.Loop(); {
				scan()
			}
		})
	}
}
