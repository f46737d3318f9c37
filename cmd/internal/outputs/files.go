// Package outputs reads the output folders of one or several nodes, for the tools
// that work offline.
//
// It finds each URL's visits in bounded memory, and parses stored responses through
// package fetch. It never changes an output file, and takes a record that a running or
// crashed crawl has only begun as not there. Start with [Open] and [Crawl.Each].
package outputs

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	jsonlSuffix = ".jsonl"
	warcSuffix  = ".warc.gz"
	bufferSize  = 64 << 10
)

// find lists the output files in dirs, each once, and the folders that they are in.
func find(dirs []string) (paths, folders []string, _ error) {
	var seen []fs.FileInfo
	for _, dir := range dirs {
		if info, err := os.Stat(filepath.Join(dir, "output")); err == nil && info.IsDir() {
			dir = filepath.Join(dir, "output")
		}
		info, err := os.Stat(dir)
		if err != nil || !info.IsDir() {
			return nil, nil, fmt.Errorf("there is no folder %s; name a crawl's folder (crawl.dir) or its output folder", dir)
		}
		if slices.ContainsFunc(seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			continue
		}
		seen, folders = append(seen, info), append(folders, dir)
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, nil, err
		}
		for _, entry := range entries {
			name := entry.Name()
			// macOS leaves a hidden "._name" beside each file that it copies.
			if !entry.IsDir() && name[0] != '.' && (strings.HasSuffix(name, jsonlSuffix) || strings.HasSuffix(name, warcSuffix)) {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	// A node that stands by writes nothing, so only all of them together must have output.
	if len(paths) == 0 {
		return nil, nil, fmt.Errorf("there is no *.jsonl or *.warc.gz file in %s; name the folder of a crawl that has fetched something",
			strings.Join(dirs, " or "))
	}
	return paths, folders, nil
}

// damaged explains a fault that is more than a torn tail.
func damaged(path, where string, err error) error {
	return fmt.Errorf("%s is damaged at %s: %w; if the crawl crashed, running it again repairs its open files; else move this one away",
		path, where, err)
}

// line is one line of a file, valid only while it is being visited.
type line struct {
	text   []byte
	number int
	offset int64
	ended  bool // by a newline
}

// eachLine visits the lines that are not blank.
func eachLine(f io.Reader, visit func(line) error) error {
	r := bufio.NewReaderSize(f, bufferSize)
	var buf []byte
	var offset int64
	for number := 1; ; number++ {
		buf = buf[:0]
		err := bufio.ErrBufferFull
		for errors.Is(err, bufio.ErrBufferFull) {
			var piece []byte
			piece, err = r.ReadSlice('\n')
			buf = append(buf, piece...)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		offset += int64(len(buf))
		if text := bytes.TrimPrefix(buf, []byte("\uFEFF")); len(bytes.TrimSpace(text)) > 0 {
			if err := visit(line{text, number, offset - int64(len(text)), err == nil}); err != nil {
				return err
			}
		}
		if err != nil {
			return nil
		}
	}
}

// openFiles keeps a few files open for reading at random.
type openFiles map[string]*os.File

func (h openFiles) open(path string) (*os.File, error) {
	if f := h[path]; f != nil {
		return f, nil
	}
	if len(h) >= 64 {
		h.close()
	}
	f, err := os.Open(path)
	if err == nil {
		h[path] = f
	}
	return f, err
}

func (h openFiles) close() {
	for path, f := range h {
		_ = f.Close()
		delete(h, path)
	}
}
