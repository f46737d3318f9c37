package statichost

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net"
	"net/http"
	"net/textproto"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/troupe-crawler/troupe/internal/settings"
)

// The headers by which a report learns, from the stored responses alone, what the folder was like.
const (
	fileHeader       = "Troupe-File"
	baseHeader       = "Troupe-Base"
	notCheckedHeader = "Troupe-Not-Checked"
)

// Source is the file behind a response.
type Source struct {
	File string // from the folder in which the audit ran
	URL  string // the one URL by which the file is reported
	Base string // the URL of the folder
}

// SourceOf returns the source of a stored response. It is zero if the response did not come from a folder.
func SourceOf(header http.Header) Source {
	file, _ := url.PathUnescape(header.Get(fileHeader)) // "" if it is not what answer wrote
	if file == "" {
		return Source{}
	}
	return Source{file, header.Get("Content-Location"), header.Get(baseHeader)}
}

// WhyNotRead returns the reason for which a stored response lacks a file that may exist, or "".
func WhyNotRead(header http.Header) string { return header.Get(notCheckedHeader) }

// StandIn returns what a crawl needs in order to read the folder in place of its site.
func (f *Folder) StandIn() *settings.StandIn {
	return &settings.StandIn{Serves: f.serves, Host: f.parts.Host, Port: f.parts.Port, Dial: func() net.Conn {
		client, server := net.Pipe()
		go f.serve(server)
		return client
	}}
}

// serve answers a connection until the crawl closes it. It reads the request line itself, since
// package http refuses a path with a lone %, which browsers send.
func (f *Folder) serve(conn net.Conn) {
	defer conn.Close()
	requests, out := textproto.NewReader(bufio.NewReader(conn)), bufio.NewWriterSize(conn, 64<<10)
	for {
		line, err := requests.ReadLine()
		if err != nil {
			return
		}
		header, err := requests.ReadMIMEHeader()
		if err != nil {
			return
		}
		method, rest, _ := strings.Cut(line, " ")
		target, _, _ := strings.Cut(rest, " ")
		response := f.answer(header.Get("Host"), target)
		response.Request = &http.Request{Method: method}
		if method != http.MethodGet { // a page's script may send a body, which is of no use here
			response.Close = true
			go func() { _, _ = io.Copy(io.Discard, requests.R) }()
		}
		if err := cmp.Or(response.Write(out), out.Flush()); err != nil || response.Close {
			return
		}
	}
}

func (f *Folder) answer(host, target string) *http.Response {
	response := &http.Response{ProtoMajor: 1, ProtoMinor: 1, StatusCode: http.StatusOK, Header: http.Header{}}
	redirect := func(target string) *http.Response {
		response.StatusCode = http.StatusMovedPermanently
		response.Header.Set("Location", f.parts.Origin+target)
		return response
	}
	escaped, _, _ := strings.Cut(target, "?")
	withSlash := escaped + "/" + target[len(escaped):]
	inFolder, found := strings.CutPrefix(escaped, f.parts.Path)
	switch {
	case f.parts.Scheme+"://"+host != f.parts.Origin: // with or without "www."
		return redirect(target)
	case !found:
		return redirect(withSlash)
	}
	name, openAs, err := f.find(inFolder)
	if err == nil {
		err = f.attach(response, name, openAs)
	}
	switch {
	case err == nil:
	case errors.Is(err, errNeedsSlash):
		return redirect(withSlash)
	case isAbsent(err):
		response.StatusCode = http.StatusNotFound
	default:
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = fmt.Errorf("its file cannot be read: %w", failure.Err)
		}
		response.StatusCode = http.StatusForbidden
		response.Header.Set(notCheckedHeader, err.Error())
	}
	return response
}

// attach makes a file the body of a response. Writing the response closes the file.
func (f *Folder) attach(response *http.Response, name, openAs string) error {
	file, err := f.root.Open(openAs)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	response.Body, response.ContentLength = file, info.Size()
	response.Header.Set("Content-Type", typeOf(name))
	response.Header.Set("Content-Location", f.urlOf(name))
	response.Header.Set(baseHeader, f.base)
	response.Header.Set(fileHeader, url.PathEscape(path.Join(filepath.ToSlash(f.name), name)))
	return nil
}

// typeOf gives no charset, so that a page's own declaration counts.
func typeOf(name string) string {
	extension := strings.ToLower(path.Ext(name))
	if extension == ".xhtml" { // not every system's table has it
		return "application/xhtml+xml"
	}
	media, _, _ := strings.Cut(mime.TypeByExtension(extension), ";")
	return cmp.Or(media, "application/octet-stream")
}
