package export

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/cmd/internal/outputs/outputstest"
	"github.com/troupe-crawler/troupe/internal/model"
)

// exportWACZ checks the list of resources, and returns the entries by path.
func exportWACZ(t *testing.T, dirs ...string) (map[string][]byte, error) {
	t.Helper()
	out := filepath.Join(t.TempDir(), "a.wacz")
	exportErr := Run(t.Context(), Options{Dirs: dirs, Format: WACZ, Out: out})
	file, err := zip.OpenReader(out)
	if err != nil {
		t.Fatal(exportErr, err)
	}
	defer file.Close()
	entries := map[string][]byte{}
	for _, f := range file.File {
		entries[f.Name], err = fs.ReadFile(file, f.Name)
		if err != nil || f.Method != zip.Store {
			t.Fatalf("%s has method %d: %v", f.Name, f.Method, err)
		}
	}
	var listed struct {
		Resources []struct {
			Path, Hash string
			Bytes      int
		}
	}
	if err := json.Unmarshal(entries["datapackage.json"], &listed); err != nil || len(listed.Resources) != len(entries)-2 {
		t.Fatalf("%d resources of %d entries: %v", len(listed.Resources), len(entries), err)
	}
	for _, r := range listed.Resources {
		if r.Hash != fmt.Sprintf("sha256:%x", sha256.Sum256(entries[r.Path])) || r.Bytes != len(entries[r.Path]) {
			t.Errorf("%+v is wrong", r)
		}
	}
	return entries, exportErr
}

// replayed has for each index line its key, its second, its record's type and status, and the body.
func replayed(t *testing.T, entries map[string][]byte) (lines []string) {
	for line := range strings.Lines(string(entries["indexes/index.cdxj"])) {
		parts := strings.SplitN(line, " ", 3)
		var at outputs.IndexLine
		if err := json.Unmarshal([]byte(parts[2]), &at); err != nil {
			t.Fatal(err)
		}
		member, err := gzip.NewReader(bytes.NewReader(entries["archive/"+at.Filename][at.Offset:][:at.Length]))
		if err != nil {
			t.Fatal(err)
		}
		record, _ := io.ReadAll(member)
		sections := strings.Split(string(record), "\r\n\r\n")
		lines = append(lines, strings.TrimSpace(strings.Join([]string{
			strings.TrimPrefix(parts[0], "test,a)"), parts[1][13:14], strings.Fields(sections[0])[2], strings.Fields(sections[1])[1], sections[2],
		}, " ")))
	}
	return lines
}

func TestAWACZOfAnOlderReleasesRecordsReplays(t *testing.T) {
	type exchange = outputstest.Exchange
	at := func(path string, second int, body string) exchange {
		return exchange{URL: "http://a.test" + path, Second: second, Head: "200 OK\nContent-Type: text/plain", Body: body}
	}
	revisit := func(o exchange, second int, head string) exchange {
		return exchange{URL: o.URL, Second: second, Head: head, Original: &o}
	}
	encoder, _ := zstd.NewWriter(nil)
	same, changing, plain := at("/same", 0, "same"), at("/changing", 0, "old"), at("/plain", 0, "plain")
	chunked, packed := at("/chunked", 0, "2\r\nab\r\n0\r\n\r\n"), at("/zstd", 0, string(encoder.EncodeAll([]byte("unpacked"), nil)))
	chunked.Head, packed.Head = chunked.Head+"\nTransfer-Encoding: chunked", packed.Head+"\nContent-Encoding: zstd"
	half, post := at("/film", 0, "ha"), at("/same", 1, "posted")
	half.Fields, post.Request = "WARC-Truncated: disconnect", "POST /same HTTP/1.1\r\nContent-Type: application/x-www-form-urlencoded\r\n\r\nq=tea"
	first := outputstest.WriteWARC(t, "1.warc.gz", same, changing, plain, chunked, packed, half, at("/film", 2, "whole"), post,
		exchange{URL: "http://a.test/wall", Head: "302 Found\nLocation: /cookie"}, at("/wall", 1, "inside"),
		exchange{URL: half.URL, Second: 1, Head: "503 Busy"}, exchange{URL: "http://a.test/down", Head: "503 Busy"})
	second := outputstest.WriteWARC(t, "2.warc.gz", revisit(same, 3, "304 Not Modified"), revisit(plain, 3, plain.Head), revisit(chunked, 3, plain.Head),
		revisit(changing, 3, "304 Not Modified"), revisit(changing, 4, "304 Not Modified"), at("/changing", 5, "new"))

	entries, err := exportWACZ(t, first, second)
	want := []string{
		"/changing 0 response 200 old", "/changing 4 response 200 old", "/changing 5 response 200 new",
		"/chunked 0 response 200 2\r\nab\r\n0", "/down 0 response 503", "/film 2 response 200 whole",
		"/plain 0 response 200 plain", "/plain 3 revisit 200",
		"/same 0 response 200 same", "/same?__wb_method=post&q=tea 1 response 200 posted",
		"/wall 1 response 200 inside", "/zstd 0 response 200 unpacked",
	}
	if got := replayed(t, entries); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %q\nwant %q", err, got, want)
	}
	entries, err = exportWACZ(t, second)
	if got := replayed(t, entries); err == nil || !strings.Contains(err.Error(), "original of 5 revisits") || len(got) != 1 {
		t.Errorf("without the first file: got %v and %q", err, got)
	}
}

func TestAWACZLeavesOutAnAnswerThatTheCrawlFetchedAgain(t *testing.T) {
	loggedOut, inside := outputstest.Answer("http://a.test/", "text/plain", "log in"), outputstest.Answer("http://a.test/", "text/plain", "inside")
	inside.Second = 1
	dir := outputstest.WriteWARC(t, "1.warc.gz", loggedOut, inside)
	entries, err := exportWACZ(t, dir)
	lines := slices.Collect(strings.Lines(string(entries["indexes/index.cdxj"])))
	if err != nil || len(lines) != 2 {
		t.Fatalf("without the crawl's index: got %v and %q", err, lines)
	}
	if err := os.WriteFile(filepath.Join(dir, "1.cdxj"), []byte(strings.Replace(lines[1], "123 ", " ", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	entries, err = exportWACZ(t, dir)
	if got := replayed(t, entries); err != nil || !slices.Equal(got, []string{"/ 1 response 200 inside"}) {
		t.Errorf("got %v and %q", err, got)
	}
}

func TestADuplicateHasTheTypeAndCodingOfItsOwnURL(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte("words")) // into memory
	_ = w.Close()
	download := outputstest.Answer("http://a.test/a.txt.gz", "application/gzip", packed.String())
	duplicate := outputstest.Exchange{URL: "http://a.test/a.txt", Second: 1, Head: "200 OK\nContent-Type: text/plain\nContent-Encoding: gzip", Original: &download}
	notModified := outputstest.Exchange{URL: duplicate.URL, Second: 2, Head: "304 Not Modified", Original: &download}
	for _, exchanges := range [][]outputstest.Exchange{{download, duplicate}, {download, duplicate, notModified}} {
		dir, out := outputstest.WriteWARC(t, "1.warc.gz", exchanges...), t.TempDir()
		err := Run(t.Context(), Options{Dirs: []string{dir}, Format: Mirror, Out: out})
		if text, _ := os.ReadFile(filepath.Join(out, "a.test", "a.txt")); err != nil || string(text) != "words" {
			t.Errorf("the mirror has %q: %v", text, err)
		}
		entries, err := exportWACZ(t, dir)
		if got := replayed(t, entries); err != nil || !strings.HasSuffix(got[0], "response 200 words") ||
			!bytes.Contains(entries["indexes/index.cdxj"], []byte(`a.txt","mime":"text/plain"`)) {
			t.Errorf("the WACZ has %q: %v", got, err)
		}
	}
}

func TestAWACZListsEachVersionOfAPageWithItsText(t *testing.T) {
	c := outputstest.New(t, nil)
	for _, body := range []string{"<title>One</title><p>First words", "<title>One</title><p>First words", "<title>Two</title><p>Other words"} {
		c.Visit("/a", outputstest.Page{Body: body})
	}
	c.Visit("/absent", outputstest.Page{Status: 404, Body: "<title>No</title>"})
	entries, err := exportWACZ(t, c.Dir)
	var got []string
	for line := range bytes.Lines(entries["pages/pages.jsonl"]) {
		var page struct{ URL, Title, Text, Format string }
		if err := json.Unmarshal(line, &page); err != nil {
			t.Fatal(err)
		}
		got = append(got, outputs.Line(fmt.Sprintln(page.Format, c.Paths(page.URL), page.Title, page.Text)))
	}
	if want := []string{"json-pages-1.0 All Pages", "/a One First words", "/a Two Other words"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %q", err, got)
	}
	if description := entries["datapackage.json"]; bytes.Count(description, []byte(`"title":"One (`)) != 2 {
		t.Errorf("the first page does not give the title, at the top and in the metadata: %s", description)
	}
}

func TestALinkThatWasOnlyCheckedIsNotInTheMirrorNorItsStartInTheWACZ(t *testing.T) {
	c, out := outputstest.New(t, nil), t.TempDir()
	c.Visit("/", outputstest.Page{Body: `<a href="/elsewhere">`})
	c.Visit("/elsewhere", outputstest.Page{Kind: model.KindCheck, Body: strings.Repeat("<p>Long", 100_000)})
	if err := Run(t.Context(), Options{Dirs: []string{c.Dir}, Format: Mirror, Out: out}); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(out, "*", "*"))
	entries, err := exportWACZ(t, c.Dir)
	if index := string(entries["indexes/index.cdxj"]); err != nil || len(files) != 1 || strings.Count(index, "\n") != 1 {
		t.Errorf("got %v, the files %q and the index %s", err, files, index)
	}
}

func TestAWACZHasADecodedCopyOfWhatReplayCannotDecode(t *testing.T) {
	compress := func(body *bytes.Buffer, w io.WriteCloser) string {
		_, _ = io.WriteString(w, "text") // into memory
		_ = w.Close()
		return body.String()
	}
	var first, second bytes.Buffer
	zipped, deflated := compress(&first, gzip.NewWriter(&first)), compress(&second, zlib.NewWriter(&second))
	for _, c := range []struct{ coding, body, want string }{
		{"gzip", zipped, zipped}, {"x-gzip", zipped, "text"}, {"GZIP", zipped, "text"}, {"deflate", deflated, "text"}, {"identity", "text", "text"},
	} {
		entries, err := exportWACZ(t, outputstest.WriteWARC(t, "a.warc.gz", outputstest.Exchange{URL: "http://a.test/", Head: "200 OK\nContent-Encoding: " + c.coding, Body: c.body}))
		if got := replayed(t, entries); err != nil || !slices.Equal(got, []string{"/ 0 response 200 " + c.want}) {
			t.Errorf("%s: got %v and %q", c.coding, err, got)
		}
	}
}
