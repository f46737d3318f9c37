package persistence

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/sealed"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testOptions(dir string) Options {
	return Options{Dir: dir, Output: settings.Output{Formats: []settings.Format{settings.JSONL, settings.WARC}}}
}

func open(t testing.TB, o Options) *Store {
	t.Helper()
	s, err := Open(o)
	ok(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// closeUnsealed closes s as after a failure, so that nothing is sealed.
func closeUnsealed(t testing.TB, s *Store) {
	t.Helper()
	s.writing.Lock()
	s.failed = io.ErrUnexpectedEOF
	s.writing.Unlock()
	ok(t, s.Close())
}

func put(p model.Partition, pairs ...string) storage.Write {
	w := storage.Write{Partition: p}
	for pair := range slices.Chunk(pairs, 2) {
		w.Ops = w.Ops.Put([]byte(pair[0]), []byte(pair[1]))
	}
	return w
}

func commit(t testing.TB, s storage.Store, writes ...storage.Write) {
	t.Helper()
	ok(t, s.Commit(storage.Commit{Writes: writes}))
}

func dump(t testing.TB, s storage.Reader, p model.Partition, prefix, from string) string {
	t.Helper()
	var pairs []string
	ok(t, s.Scan(p, []byte(prefix), []byte(from), func(key, value []byte) bool {
		pairs = append(pairs, fmt.Sprintf("%s=%s", key, value))
		return true
	}))
	return strings.Join(pairs, " ")
}

func count(t testing.TB, s storage.Reader, p model.Partition) (n int) {
	t.Helper()
	ok(t, s.Scan(p, nil, nil, func(_, _ []byte) bool { n++; return true }))
	return n
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func member(kind, url string) []byte {
	var b bytes.Buffer
	w := must(gzip.NewWriterLevel(&b, gzip.StatelessCompression))
	must(fmt.Fprintf(w, "%s of %s", kind, url))
	_ = w.Close()
	return b.Bytes()
}

func pageURL(n int) string { return fmt.Sprintf("http://a.test/%d", n) }

// page is the record of page n. Index keys do not come in order.
func page(n int) storage.Record {
	url := pageURL(n)
	response := member("response", url)
	return storage.Record{
		Outcome: model.Outcome{URL: url, Status: 200}, Line: true,
		WARC: append(response, member("request", url)...), ResponseLength: int64(len(response)),
		CDXJ: fmt.Appendf(nil, `test,a)/%d 20260101000000 {"url":%q`, n*7919%1009, url),
	}
}

// round is a commit of three pages and a counter of rounds. A big one also fills a
// new copy of partition 2 with more than a transaction holds.
func round(n int, big bool) storage.Commit {
	c := storage.Commit{
		Records: []storage.Record{page(3 * n), page(3*n + 1), page(3*n + 2)},
		Writes:  []storage.Write{put(1, "rounds", strconv.Itoa(n+1))},
	}
	if big {
		fill := storage.Write{Partition: 2, Mode: storage.Begin}
		for i := range bigKeys {
			fill.Ops = fill.Ops.Put(fmt.Appendf(nil, "%0480d", i), fmt.Appendf(nil, "%05d", n))
		}
		c.Writes = append(c.Writes, fill, storage.Write{Partition: 2, Mode: storage.Switch}, put(1, "big", strconv.Itoa(n)))
	}
	return c
}

const bigKeys = 1300

// rounds returns how many rounds s holds, and checks that the last big one is whole.
func rounds(t testing.TB, s *Store) int {
	t.Helper()
	want := 0
	if big := must(s.Get(1, []byte("big"))); big != nil {
		want = bigKeys
		ok(t, s.Scan(2, nil, nil, func(key, value []byte) bool {
			if must(strconv.Atoi(string(value))) != must(strconv.Atoi(string(big))) {
				t.Fatalf("key %s is not of round %s", key, big)
			}
			return true
		}))
	}
	if got := count(t, s, 2); got != want {
		t.Fatalf("the big partition has %d keys, want %d", got, want)
	}
	n, _ := strconv.Atoi(string(must(s.Get(1, []byte("rounds")))))
	return n
}

func files(dir, pattern string) []string {
	return must(filepath.Glob(filepath.Join(dir, "output", pattern)))
}

func outcomes(t testing.TB, dir string) (all []model.Outcome) {
	t.Helper()
	for _, path := range files(dir, "*.jsonl") {
		for line := range bytes.Lines(must(os.ReadFile(path))) {
			var o model.Outcome
			ok(t, json.Unmarshal(line, &o))
			all = append(all, o)
		}
	}
	return all
}

func gunzip(data []byte) string {
	return string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(data))))))
}

// checkOutput checks that a closed crawl's files have pages 0 to n-1, once each and in order.
func checkOutput(t testing.TB, dir string, n int) {
	t.Helper()
	warcs, responses := map[string][]byte{}, 0
	var index []string
	for _, path := range files(dir, "*.warc.gz") {
		data := must(os.ReadFile(path))
		warcs[filepath.Base(path)] = data
		responses += strings.Count(gunzip(data), "response of")
		lines := slices.Collect(strings.Lines(string(must(os.ReadFile(strings.TrimSuffix(path, ".warc.gz") + ".cdxj")))))
		if !slices.IsSorted(lines) {
			t.Errorf("the index of %s is not sorted", path)
		}
		index = append(index, lines...)
	}
	got := outcomes(t, dir)
	if len(got) != n || responses != n || len(index) != n {
		t.Fatalf("%d lines, %d responses and %d index lines, want %d", len(got), responses, len(index), n)
	}
	for i, o := range got {
		if text := gunzip(warcs[o.WARCFile][o.WARCOffset:][:o.WARCLength]); o.URL != pageURL(i) || text != "response of "+o.URL {
			t.Fatalf("line %d is of %s and points at %q", i, o.URL, text)
		}
		line := fmt.Sprintf(`%s,"length":"%d","offset":"%d","filename":%q}`+"\n", page(i).CDXJ, o.WARCLength, o.WARCOffset, o.WARCFile)
		if !slices.Contains(index, line) {
			t.Fatalf("no index has %s", line)
		}
	}
	var names []string
	for _, path := range files(dir, "troupe-*") {
		names = append(names, filepath.Base(path))
	}
	if listed := manifest(dir); !slices.Equal(listed, names) {
		t.Fatalf("the manifest has %q, want %q", listed, names)
	}
	list := must(sealed.Load(os.DirFS(filepath.Join(dir, "output"))))
	if len(list) != len(names) {
		t.Fatalf("the list has %v, want %q", list, names)
	}
	for _, f := range list {
		content := must(os.ReadFile(filepath.Join(dir, "output", f.Name)))
		if f.Size != int64(len(content)) || f.SHA256 != fmt.Sprintf("%x", sha256.Sum256(content)) {
			t.Fatalf("the list has %+v for a file of %d bytes with SHA-256 %x", f, len(content), sha256.Sum256(content))
		}
	}
}

func manifest(dir string) (names []string) {
	for _, path := range files(dir, "manifest-*.txt") {
		names = append(names, strings.Fields(string(must(os.ReadFile(path))))...)
	}
	return names
}
