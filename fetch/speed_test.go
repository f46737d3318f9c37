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

type hotCase struct {
	name        string
	change      func(*Options)
	chunked     bool
	coding      string
	allocations float64
}

// A page needs three allocations: the result, its title and its links.
var hotCases = []hotCase{
	{name: "plain", allocations: 3},
	{name: "chunked", chunked: true, allocations: 3},
	{name: "gzip", chunked: true, coding: "gzip", allocations: 3},
	{name: "brotli", chunked: true, coding: "br", allocations: 6}, // the decoder makes its tables anew
	{name: "zstd", chunked: true, coding: "zstd", allocations: 3},
	{name: "warc", change: withWARC, allocations: 12},
}

// fetch returns a function that fetches a 30 KB page over a kept-alive connection,
// from a server that allocates nothing.
func (c hotCase) fetch(t testing.TB) func() {
	var body strings.Builder
	body.WriteString("<!DOCTYPE html><title>Article</title>")
	for i := 0; body.Len() < 30_000; i++ {
		fmt.Fprintf(&body, `<p>%s<a href="/article-%d.html">more</a></p>`, strings.Repeat("Some words of text. ", 40), i)
	}
	headers, payload := "Content-Type: text/html; charset=utf-8\r\nETag: \"1\"\r\nConnection: keep-alive\r\n", body.String()
	if c.coding != "" {
		headers, payload = headers+"Content-Encoding: "+c.coding+"\r\n", encode(c.coding, payload)
	}
	text := []byte(reply(200, headers, payload))
	if c.chunked {
		text = []byte(chunked(headers, payload, 8<<10))
	}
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
	f, ctx, lease := fetcher(t, c.change), t.Context(), &wire.Lease{Url: "http://" + listener.Addr().String() + "/"}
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
	for _, c := range hotCases {
		if got := testing.AllocsPerRun(200, c.fetch(t)); got > c.allocations {
			t.Errorf("%s: a page takes %v allocations, want %v", c.name, got, c.allocations)
		}
	}
}

func BenchmarkFetch(b *testing.B) {
	for _, c := range hotCases {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for fetch := c.fetch(b); b.Loop(); {
				fetch()
			}
		})
	}
}
