package http1

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

const usual = "HTTP/1.1 200 OK\r\nServer: nginx\r\nDate: Wed, 21 Oct 2015 07:28:00 GMT\r\nContent-Type: text/html\r\n" +
	"Content-Length: 5\r\nConnection: keep-alive\r\nETag: \"1\"\r\nSet-Cookie: a=1\r\n\r\nhello"

func feed(text []byte, piece, limit int) (h *Head, used int, done bool, err error) {
	h = new(Head)
	h.Reset(limit)
	for p := range slices.Chunk(text, piece) {
		var n int
		n, done, err = h.Feed(p)
		if used += n; done || err != nil {
			break
		}
	}
	return h, used, done, err
}

func TestHeadSizeIsExact(t *testing.T) {
	size := len(usual) - len("hello")
	if _, used, done, err := feed([]byte(usual), 7, size); used != size || !done || err != nil {
		t.Errorf("at the limit: %d, %v, %v", used, done, err)
	}
	if _, _, _, err := feed([]byte(usual), 7, size-1); !errors.Is(err, ErrHeadSize) {
		t.Errorf("one byte over: %v", err)
	}
}

// FuzzHead checks that the pieces do not matter, and that a head that net/http takes means the same here.
func FuzzHead(f *testing.F) {
	for _, seed := range []string{
		usual, "\r\nhttp/1.0 404\nA\n b\nContent-Length : 2, 2\n\n", "xHTTP 200\n\n", "<html>",
		"HTTP/1.1 103 X\r\n\r\nHTTP/1.1 301 X\r\nLocation: /a\r\n\t/b\r\nTransfer-Encoding: chunked\r\n\r\n",
	} {
		f.Add([]byte(seed), uint8(2))
	}
	f.Fuzz(func(t *testing.T, text []byte, piece uint8) {
		h, used, done, err := feed(text, len(text)+1, 300)
		other, otherUsed, otherDone, otherErr := feed(text, int(piece)+1, 300)
		if done != otherDone || !errors.Is(err, otherErr) {
			t.Fatalf("whole: %v, %v; in pieces: %v, %v", done, err, otherDone, otherErr)
		}
		if !done {
			return
		}
		if used != otherUsed || fmt.Sprint(*h) != fmt.Sprint(*other) || !bytes.HasSuffix(text[:used], h.Raw) {
			t.Fatalf("whole: %+v; in pieces: %+v", h, other)
		}
		strict, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(h.Raw)), nil)
		if err != nil || !strict.ProtoAtLeast(1, 0) || strict.Status[0] == '+' {
			return
		}
		if strict.StatusCode != h.Status || strict.TransferEncoding != nil && !h.Chunked {
			t.Fatalf("got %+v; net/http has %+v", h, strict)
		}
	})
}

func unchunk(body io.Reader) ([]byte, bool, error) {
	r := Payload{Framer: Framer{state: sizeStart}, Body: body}
	payload, err := io.ReadAll(&r)
	return payload, r.Framer.MayClose(), err
}

func TestChunks(t *testing.T) {
	for text, want := range map[string]string{
		"2\r\nab\r\n1\r\nc\r\n0\r\n\r\n":            "abc",
		"2\nab\n1\nc\n0\n\n":                        "abc",
		"00A ;x=\"y\"\r\n0123456789\r\n0\r\n\r\nno": "0123456789",
		"1\r\na\r\n0\r\nTrailer: 1\r\n\r\n":         "a",
		"1\r\nab\r\n0\r\n\r\n":                      "damaged",
		"-1\r\n":                                    "damaged",
		"0x1\r\na\r\n":                              "damaged",
		"ffffffffffffffff\r\n":                      "damaged",
		"3\r\nab":                                   "cut",
	} {
		payload, whole, err := unchunk(strings.NewReader(text))
		got := string(payload)
		if err != nil {
			got = "damaged"
		} else if !whole {
			got = "cut"
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// FuzzChunks checks that the pieces do not matter, and that a body that net/http takes has the same payload here.
func FuzzChunks(f *testing.F) {
	for _, seed := range []string{"2\r\nab\r\n1;x\r\nc\r\n0\r\nA: b\r\n\r\n", "2\nab\n0\n\n", "7fffffffffffffff\r\na"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		payload, whole, err := unchunk(bytes.NewReader(text))
		other, otherWhole, otherErr := unchunk(iotest.OneByteReader(bytes.NewReader(text)))
		if !bytes.Equal(payload, other) || whole != otherWhole || !errors.Is(err, otherErr) {
			t.Fatalf("whole: %q, %v; by the byte: %q, %v", payload, err, other, otherErr)
		}
		strict, refused := io.ReadAll(httputil.NewChunkedReader(bytes.NewReader(text)))
		if refused == nil && (err != nil || !whole || !bytes.Equal(strict, payload)) {
			t.Fatalf("got %q, %v; net/http has %q", payload, err, strict)
		}
	})
}

func parseUsual(t testing.TB) func() {
	h, text := new(Head), []byte(usual)
	return func() {
		h.Reset(1000)
		if _, done, _ := h.Feed(text); !done || h.length != 5 {
			t.Fatalf("got %+v", h)
		}
	}
}

func TestHeadAllocatesNothing(t *testing.T) {
	if got := testing.AllocsPerRun(10, parseUsual(t)); got != 0 {
		t.Errorf("%v allocations", got)
	}
}

func BenchmarkHead(b *testing.B) {
	b.ReportAllocs()
	for parse := parseUsual(b); b.Loop(); {
		parse()
	}
}
