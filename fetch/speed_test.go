package fetch

import (
	"fmt"
	"net"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/wire"
)

// hotPath returns a function that fetches a 30 KB page over a kept-alive connection,
// from a server that allocates nothing.
func hotPath(t testing.TB, change func(*Options)) func() {
	var body strings.Builder
	body.WriteString("<!DOCTYPE html><title>Article</title>")
	for i := 0; body.Len() < 30_000; i++ {
		fmt.Fprintf(&body, `<p>%s<a href="/article-%d.html">more</a></p>`, strings.Repeat("Some words of text. ", 40), i)
	}
	text := []byte(reply(200, "Content-Type: text/html; charset=utf-8\r\nETag: \"1\"\r\nConnection: keep-alive\r\n", body.String()))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		conn, err := listener.Accept()
		for request := make([]byte, 4096); err == nil; {
			if _, err = conn.Read(request); err == nil {
				_, err = conn.Write(text)
			}
		}
	}()
	f, ctx, lease := fetcher(t, change), t.Context(), &wire.Lease{Url: "http://" + listener.Addr().String() + "/"}
	return func() {
		if r := f.Fetch(ctx, lease, nil); len(r.Links) == 0 {
			t.Fatalf("got %v", r)
		}
	}
}

func TestAllocations(t *testing.T) {
	if build, _ := debug.ReadBuildInfo(); build != nil && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("pools drop their items under the race detector")
	}
	if got := testing.AllocsPerRun(200, hotPath(t, nil)); got > 3 {
		t.Errorf("a page takes %v allocations; the result, its title and its links need 3", got)
	}
	if got := testing.AllocsPerRun(200, hotPath(t, withWARC)); got > 12 {
		t.Errorf("a page with WARC takes %v allocations", got)
	}
}

func BenchmarkFetch(b *testing.B) {
	for name, change := range map[string]func(*Options){"plain": nil, "warc": withWARC} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for fetch := hotPath(b, change); b.Loop(); {
				fetch()
			}
		})
	}
}
