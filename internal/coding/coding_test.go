package coding

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

func zipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	w.Close()
	return out.Bytes()
}

func TestDecodeCountsWhatDoesNotFit(t *testing.T) {
	text, d := strings.Repeat("0123456789", 10), NewDecoder()
	for _, c := range []struct {
		room        int
		limit, size int64
		err         error
	}{{200, 200, 100, nil}, {100, 100, 100, nil}, {30, 100, 100, nil}, {30, 99, 99, ErrTooLarge}, {0, 0, 0, ErrTooLarge}} {
		dst := make([]byte, c.room)
		size, err := d.Decode(dst, bytes.NewReader(zipped([]byte(text))), []Coding{gzipCoding}, c.limit)
		if size != c.size || !errors.Is(err, c.err) || !strings.HasPrefix(text, string(dst[:min(c.room, 100)])) {
			t.Errorf("%+v: got %d, %v, %q", c, size, err, dst)
		}
	}
}

func TestInnerBombThatYieldsNothing(t *testing.T) {
	emptyBlocks := bytes.Repeat([]byte{0, 0, 0, 0xff, 0xff}, 1<<19)
	_, err := NewDecoder().Decode(make([]byte, 10), bytes.NewReader(zipped(emptyBlocks)), []Coding{deflateCoding, gzipCoding}, 10)
	if !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestZstdWindowIsBounded(t *testing.T) {
	frame := []byte{0x28, 0xb5, 0x2f, 0xfd, 0, 17 << 3, 1, 0, 0} // empty, with a window of 128 MB
	_, err := NewDecoder().Decode(make([]byte, 10), bytes.NewReader(frame), []Coding{zstdCoding}, 10)
	if !errors.Is(err, zstd.ErrWindowSizeExceeded) && !errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		t.Errorf("got %v", err)
	}
}
