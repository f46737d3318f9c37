package fetch

import (
	"encoding/hex"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/model"
)

// emptiesFiles reads as one last byte, and empties the files in dir just before.
type emptiesFiles struct {
	t    *testing.T
	dir  string
	last byte
}

func (e emptiesFiles) Read(p []byte) (int, error) {
	paths, err := filepath.Glob(filepath.Join(e.dir, "*"))
	if err != nil || len(paths) == 0 {
		e.t.Errorf("the body is in no file (%v)", err)
	}
	for _, path := range paths {
		if err := os.Truncate(path, 0); err != nil {
			e.t.Error(err)
		}
	}
	p[0] = e.last
	return 1, nil
}

func TestABodyThatCannotBeReadBackIsAnOwnFault(t *testing.T) {
	noise := make([]byte, 200<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	body := linked + hex.EncodeToString(noise)
	responses := map[string]string{"plain": reply(200, htmlType, body), "chunked": chunked(htmlType, body, 1000)}
	for _, coding := range []string{"gzip", "br", "zstd"} {
		responses[coding] = reply(200, htmlType+"Content-Encoding: "+coding+"\r\n", encode(coding, body))
	}
	for name, response := range responses {
		var dir string
		f := fetcher(t, func(o *Options) { o.Config.Limits.Buffered, dir = 64<<10, o.SpoolDir })
		end := len(response) - 1
		r := f.Replay("http://a.test/", io.MultiReader(strings.NewReader(response[:end]), emptiesFiles{t, dir, response[end]}))
		if r.OwnFault != string(model.FaultDisk) || !r.Cancelled || r.ErrorKind != "" {
			t.Errorf("%s: got the fault %q, and the error %q (%s)", name, r.OwnFault, r.ErrorKind, r.Error)
		}
	}
}
