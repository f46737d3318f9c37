package mirror

import (
	"cmp"
	"fmt"
	"maps"
	"mime"
	"path"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/troupe-crawler/troupe/cmd/internal/captures"
	"github.com/troupe-crawler/troupe/cmd/internal/export/filename"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const (
	htmlType = "text/html"
	cssType  = "text/css"
	svgType  = "image/svg+xml"

	// These leave room for the mirror's own folder within the 260 characters of a path on Windows.
	maxFolders = 120
	maxStem    = 64
	// maxExtension is the longest ending, with its dot, that counts as an extension.
	maxExtension = 12
)

// giveNames gives each file a path of its own, and returns the files to write, in order of URL.
func (s *site) giveNames() (written []*file) {
	files := slices.SortedFunc(maps.Values(s.files), func(a, b *file) int { return strings.Compare(a.url, b.url) })
	// The folders come first, so that a file gives way to a folder of the same name.
	taken := filename.Set{}
	taken.Reserve(startPage)
	for _, f := range files {
		f.name = plainName(f)
		for dir := path.Dir(f.name); dir != "."; dir = path.Dir(dir) {
			taken.Reserve(dir)
		}
	}
	owners := map[string]*file{} // of the plain names
	for _, f := range files {
		plain := f.name
		if owner := owners[plain]; owner != nil && isSamePage(owner, f) {
			continue
		}
		for try := 0; !taken.Reserve(f.name); try++ {
			extension := extensionOf(plain)
			f.name = fmt.Sprintf("%s~%08x%s", strings.TrimSuffix(plain, extension), uint32(xxhash.Sum64String(fmt.Sprintln(f.url, try))), extension)
		}
		if f.name == plain {
			owners[plain] = f
		}
		written = append(written, f)
	}
	return written
}

// isSamePage reports whether b is a's folder URL with "index.html" added, and has the same bytes.
func isSamePage(a, b *file) bool {
	return a.url+"index.html" == b.url && a.digest != "" && a.digest == b.digest && a.mediaType == b.mediaType
}

// plainName returns host/folder/name. A query goes before the extension, by which a browser knows the type of a file on disk.
func plainName(f *file) string {
	parts := urls.Split(filename.RouteAsPath(f.url))
	segments := strings.Split(parts.Path, "/")
	dir := filename.Segment(filename.Join(parts.Host, parts.Port))
	if strings.EqualFold(dir, startPage) {
		dir += "_"
	}
	for _, segment := range segments[:len(segments)-1] {
		if next := dir + "/" + filename.Segment(segment); segment != "" && len(next) <= maxFolders {
			dir = next
		}
	}
	last := cmp.Or(segments[len(segments)-1], "index")
	own := extensionOf(last)
	extension := extensionFor(f.mediaType, cmp.Or(f.offeredExtension, own))
	if extension == own {
		last = strings.TrimSuffix(last, own)
	}
	stem := filename.Segment(filename.Join(last, parts.Query))
	stem = strings.ToValidUTF8(stem[:min(len(stem), maxStem)], "")
	return dir + "/" + filename.Segment(stem+extension)
}

// offeredName returns the file name in a Content-Disposition header, or "".
func offeredName(header string) string {
	if _, parameters, err := mime.ParseMediaType(header); err == nil {
		return parameters["filename"]
	}
	// Browsers also take a name with spaces and no quotes, and a header without "attachment".
	_, name, _ := strings.Cut(header, "filename=")
	name, _, _ = strings.Cut(name, ";")
	return strings.Trim(name, `" `)
}

// extensionOf returns a name's ending of letters and digits, with its dot, or "".
func extensionOf(name string) string {
	extension := path.Ext(name)
	isPlain := strings.Trim(strings.ToLower(extension), ".abcdefghijklmnopqrstuvwxyz0123456789") == ""
	if len(extension) < 2 || len(extension) > maxExtension || !isPlain {
		return ""
	}
	return extension
}

// extensionFor returns the URL's own extension if it suits the media type, and else one that does.
func extensionFor(mediaType, own string) string {
	required, usual := extensionsOf(mediaType)
	lower := strings.ToLower(own)
	switch {
	case slices.Contains(required, lower):
		return own
	case len(required) > 0:
		return required[0]
	case slices.Contains([]string{".html", ".htm", ".xhtml", ".shtml"}, lower): // a browser would run it as a page
		return cmp.Or(usual, ".bin")
	case slices.Contains([]string{"", ".php", ".asp", ".aspx", ".jsp", ".cgi"}, lower):
		return cmp.Or(usual, own)
	}
	return own
}

// extensionsOf returns the extensions without which a browser does not take a file as its type, or else
// the usual one. The system's own table is not used, so that a mirror is the same on every machine.
func extensionsOf(mediaType string) (required []string, usual string) {
	if captures.IsHTML(mediaType) {
		return []string{".html", ".htm"}, ""
	}
	switch kind, subtype, _ := strings.Cut(mediaType, "/"); mediaType {
	case cssType, "application/pdf":
		return []string{"." + subtype}, ""
	case svgType:
		return []string{".svg"}, ""
	case "text/javascript", "application/javascript", "application/x-javascript":
		return []string{".js", ".mjs"}, ""
	case "image/jpeg":
		return nil, ".jpg"
	case "text/plain":
		return nil, ".txt"
	case "audio/mpeg":
		return nil, ".mp3"
	case "application/rss+xml", "application/atom+xml":
		return nil, ".xml"
	default:
		if slices.Contains([]string{"png", "gif", "webp", "avif", "mp4", "webm", "ogg", "json", "xml", "csv", "zip"}, subtype) || kind == "font" {
			return nil, extensionOf("." + subtype)
		}
		return nil, ""
	}
}
