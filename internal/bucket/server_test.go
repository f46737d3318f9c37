//go:build s3

package bucket

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/troupe-crawler/troupe/internal/bucket/buckettest"
)

const testPartSize = 5 << 20 // the least that S3 takes

func start(t *testing.T) (*buckettest.Server, *Bucket) {
	server := buckettest.Start(t)
	buckettest.SetEnv(t, server.Env()...)
	b, err := Open(buckettest.Address, false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	b.partSize = testPartSize
	return server, b
}

func randomFile(name string, size int, seed byte) (File, []byte) {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(content)
	sums, _ := checksumsOf(bytes.NewReader(content))
	return File{name, int64(size), sums.sha256, bytes.NewReader(content)}, content
}

func holds(t *testing.T, server *buckettest.Server, name string, want []byte) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(server.Dir, name)); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s has %d bytes, not the %d that it should: %v", name, len(got), len(want), err)
	}
}

func TestS3CheckNamesWhatIsWrong(t *testing.T) {
	server, b := start(t)
	if err := b.Check(t.Context()); err != nil {
		t.Fatal(err)
	}
	if left, err := b.Folder().ReadDir("."); len(left) > 0 || err != nil {
		t.Errorf("the check has left %v: %v", left, err)
	}
	for _, c := range [][3]string{
		{"s3://absent/a", "AWS_REGION=", `no bucket "absent"`},
		{buckettest.Address, "AWS_ACCESS_KEY_ID=other", "AWS_ACCESS_KEY_ID"},
		{buckettest.Address, "AWS_SECRET_ACCESS_KEY=other", "AWS_SECRET_ACCESS_KEY"},
		{buckettest.Address, "AWS_REGION=eu-west-1", "AWS_REGION"},
	} {
		buckettest.SetEnv(t, append(server.Env(), c[1])...)
		wrong, err := Open(c[0], false)
		if err == nil {
			err = wrong.Check(t.Context())
		}
		if err == nil || errors.Is(err, ErrAway) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s with %s: %v", c[0], c[1], err)
		}
	}
}

func TestS3AnUploadReplacesNothing(t *testing.T) {
	server, b := start(t)
	for name, size := range map[string]int{"empty": 0, "small": 1000, "large": testPartSize + 1000} {
		f, content := randomFile(name, size, 1)
		changed := f
		changed.SHA256 = strings.Repeat("0", 64)
		if err := b.Upload(t.Context(), changed); !errors.Is(err, ErrChanged) {
			t.Errorf("%s, with other content than was sealed: %v", name, err)
		}
		if name == "large" { // its unfinished upload bears the wrong digest, which no real file has
			name += "2"
			f.Name = name
		}
		if err := errors.Join(b.Upload(t.Context(), f), b.Upload(t.Context(), f)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		other, _ := randomFile(name, max(size, 1), 2)
		if err := b.Upload(t.Context(), other); !errors.Is(err, ErrTaken) {
			t.Errorf("%s, over another object: %v", name, err)
		}
		holds(t, server, name, content)
	}
}

func TestS3ANameThatIsTakenDuringTheUploadStaysTheOthers(t *testing.T) {
	server, b := start(t)
	for name, size := range map[string]int{"small": 1000, "large": testPartSize + 1000} {
		f, _ := randomFile(name, size, 1)
		send := map[string]func(context.Context, File, minio.PutObjectOptions) error{"small": b.putWhole, "large": b.putInParts}[name]
		if err := errors.Join(b.Replace(t.Context(), name, []byte("theirs")), send(t.Context(), f, minio.PutObjectOptions{DisableContentSha256: true})); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		holds(t, server, name, []byte("theirs"))
	}
}

func TestS3AnUploadGoesOnFromItsParts(t *testing.T) {
	server, b := start(t)
	f, content := randomFile("large", 2*testPartSize+1000, 1)
	var sent []string
	server.Refuse(func(r *http.Request) bool {
		part := r.URL.Query().Get("partNumber")
		if part != "" {
			sent = append(sent, part)
		}
		return part != "" && len(sent) == 2
	})
	if err := b.Upload(t.Context(), f); !errors.Is(err, ErrAway) {
		t.Fatal(err)
	}
	if err := b.Upload(t.Context(), f); err != nil {
		t.Fatal(err)
	}
	server.Refuse(nil)
	if !slices.Equal(sent, []string{"1", "2", "2", "3"}) {
		t.Errorf("the parts sent: %v", sent)
	}
	holds(t, server, f.Name, content)
}

func TestS3BytesThatChangeOnTheWayAreRefused(t *testing.T) {
	server, b := start(t)
	server.Refuse(func(r *http.Request) bool {
		if body, _ := io.ReadAll(r.Body); len(body) > 0 {
			body[0]++
			r.Body = io.NopCloser(bytes.NewReader(body))
		}
		return false
	})
	f, _ := randomFile("small", 1000, 1)
	err := b.Upload(t.Context(), f)
	if there, _ := b.Has(t.Context(), f); there || err == nil {
		t.Errorf("the damaged object is there: %t; error: %v", there, err)
	}
}

func TestS3AFolderReadsAnyRange(t *testing.T) {
	server, b := start(t)
	f, content := randomFile("large", 2*blockSize+1000, 1)
	if err := errors.Join(b.Upload(t.Context(), f), b.Replace(t.Context(), "below/other", nil)); err != nil {
		t.Fatal(err)
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for _, room := range []int64{0, blockSize, 10 * blockSize} {
		folder := b.Folder()
		folder.cache.limit = room
		names, err := fs.Glob(folder, "*")
		if !slices.Equal(names, []string{"large"}) {
			t.Fatal(names, err)
		}
		requests := 0
		server.Refuse(func(*http.Request) bool { requests++; return requests == 1 })
		file, _ := folder.Open("large")
		if all, err := io.ReadAll(file); !bytes.Equal(all, content) || requests > 20 {
			t.Errorf("with room for %d: %d bytes in %d requests: %v", room, len(all), requests, err)
		}
		for range 30 {
			at, p := rng.IntN(len(content)), make([]byte, rng.IntN(200_000))
			n, err := file.(io.ReaderAt).ReadAt(p, int64(at))
			if !bytes.Equal(p[:n], content[at:min(at+len(p), len(content))]) {
				t.Errorf("with room for %d: wrong bytes at %d: %v", room, at, err)
			}
		}
		server.Refuse(nil)
		if room > int64(len(content)) && requests != 4 {
			t.Errorf("%d requests for three blocks and one refusal", requests)
		}
	}
}
