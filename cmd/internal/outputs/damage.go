package outputs

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"time"
)

// DamageError means that a file is not what the crawl wrote. The torn tail of an open file is no damage.
type DamageError struct {
	File  *File
	Where string // such as "line 7"; "" for the file as a whole
	Cause error
}

func damaged(f *File, where string, cause error) error { return &DamageError{f, where, cause} }

// Fault is the error's text without the remedy.
func (e *DamageError) Fault() string {
	if e.Where == "" {
		return fmt.Sprintf("%s is damaged: %v", e.File.Path, e.Cause)
	}
	return fmt.Sprintf("%s is damaged at %s: %v", e.File.Path, e.Where, e.Cause)
}

func (e *DamageError) Error() string {
	if e.File.Sealed != nil {
		return e.Fault() + "; restore it from a copy, or move it away to go on without it"
	}
	return e.Fault() + "; if the crawl crashed, running it again repairs its open files; else move this one away"
}

func (e *DamageError) Unwrap() error { return e.Cause }

// CheckSize fails if the file is sealed, and size is not the listed one.
func (f *File) CheckSize(size int64) error {
	if f.Sealed == nil || !f.Sealed.HasSize() || f.Sealed.Size == size {
		return nil
	}
	return damaged(f, "", fmt.Errorf("it has %d bytes, but had %d when it was sealed", size, f.Sealed.Size))
}

// CheckSHA256 fails if the file is sealed, and sum, which has taken all its content, is not the listed one.
func (f *File) CheckSHA256(sum hash.Hash) error {
	if f.Sealed == nil || f.Sealed.SHA256 == "" || f.Sealed.SHA256 == hex.EncodeToString(sum.Sum(nil)) {
		return nil
	}
	return damaged(f, "", errors.New("its SHA-256 is not the one that it was sealed with"))
}

// checkLength finds a sealed file that was cut or added to, without reading all of it.
func (c *Crawl) checkLength(f *File) error {
	index := c.listing.IndexOf(f)
	if f.Sealed == nil && index == nil {
		return nil
	}
	info, err := fs.Stat(f.folder, f.Name)
	if err != nil {
		return fmt.Errorf("reading %s: %w", f.Path, err)
	}
	if f.Sealed != nil && f.Sealed.HasSize() || !f.IsWARC() {
		return f.CheckSize(info.Size())
	}
	// A release with state format 2 listed no size, and a copy may lack the lists. The file then must be whole from its last indexed record on.
	var last IndexLine
	if index != nil {
		err = index.EachIndexLine(func(l IndexLine, err error) error {
			if err == nil && l.Offset > last.Offset {
				last = l
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if last.Offset+last.Length > info.Size() {
		return damaged(f, "", fmt.Errorf("it has %d bytes, but its index goes on to byte %d", info.Size(), last.Offset+last.Length))
	}
	if f.Sealed == nil { // after a crash while it was being sealed, the file may be open again
		return nil
	}
	content, err := c.openFiles.open(f)
	if err != nil {
		return err
	}
	var lastType string
	_, err = c.warc.walk(content, last.Offset, func(r Record) { lastType = r.Header.Get("WARC-Type") }, func(Place) error { return nil })
	if err == nil && (lastType == "" || lastType == "response" || lastType == "revisit") {
		return damaged(f, "", errors.New("it ends before its last request record"))
	}
	return err
}

// IndexLine is one line of a CDXJ file.
type IndexLine struct {
	Number   int       `json:"-"`
	Key      string    `json:"-"`
	Time     time.Time `json:"-"`
	URL      string    `json:"url"`
	Digest   string    `json:"digest"`
	Offset   int64     `json:"offset,string"`
	Length   int64     `json:"length,string"`
	Filename string    `json:"filename"`
}

// EachIndexLine visits the lines of a CDXJ file. A line that cannot be parsed comes with the reason.
func (f *File) EachIndexLine(visit func(IndexLine, error) error) error {
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return eachLine(content.Reader(), func(l line) error {
		key, rest, _ := bytes.Cut(l.text, []byte(" "))
		stamp, fields, _ := bytes.Cut(rest, []byte(" "))
		at, err := time.Parse("20060102150405", string(stamp))
		parsed := IndexLine{Number: l.number, Key: string(key), Time: at}
		if err != nil || json.Unmarshal(fields, &parsed) != nil {
			return visit(parsed, errors.New("it is no CDXJ line"))
		}
		return visit(parsed, nil)
	})
}

// failedRead remembers an error of the disk or the network, which a decompressor would pass on as if the bytes were bad.
type failedRead struct {
	io.ReaderAt
	err error
}

func (r *failedRead) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}
