// Package filename makes the names of exported files out of URLs, such that Linux, macOS and Windows all take them.
package filename

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// maxSegment keeps a name well inside what every file system takes.
const maxSegment = 100

// Set holds the paths that an export has given, as a file system that ignores case sees them.
type Set map[uint64]struct{}

// Reserve adds a path, and reports whether it was free.
func (s Set) Reserve(name string) bool {
	key := xxhash.Sum64String(norm.NFD.String(cases.Fold().String(strings.ToUpper(name))))
	_, taken := s[key]
	s[key] = struct{}{}
	return !taken
}

// RouteAsPath moves a #/route into the URL's path, so that /docs/#/guide is filed as /docs/guide.
func RouteAsPath(address string) string {
	page, route, hasRoute := strings.Cut(address, "#")
	if !hasRoute {
		return address
	}
	page, query, _ := strings.Cut(page, "?")
	route, routeQuery, _ := strings.Cut(strings.TrimPrefix(route, "!"), "?")
	return strings.TrimSuffix(strings.TrimSuffix(page, "/index.html"), "/") + route + "?" + Join(query, routeQuery)
}

// Join joins the parts that are not empty with underscores.
func Join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "_")
}

// Relative returns the path of file as seen from dir. Both are relative to the export's folder.
func Relative(dir, file string) string {
	up := ""
	for dir != "." && !strings.HasPrefix(file, dir+"/") {
		dir, up = path.Dir(dir), up+"../"
	}
	return up + strings.TrimPrefix(file, dir+"/")
}

// Segment makes one name that Linux, macOS and Windows all take as it is.
func Segment(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		text = decoded
	}
	name := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) || r == '-' || r == '.' {
			return r
		}
		return '_'
	}, text)
	name = strings.ToValidUTF8(name[:min(len(name), maxSegment)], "")
	if name == "" || name[0] == '.' || name[0] == '-' || isDevice(name) {
		name = "_" + name
	}
	if strings.HasSuffix(name, ".") {
		name += "_"
	}
	return name
}

// isDevice reports whether Windows keeps the name for itself.
func isDevice(name string) bool {
	stem, _, _ := strings.Cut(strings.ToLower(name), ".")
	if len(stem) == 4 && unicode.IsDigit(rune(stem[3])) {
		return stem[:3] == "com" || stem[:3] == "lpt"
	}
	return stem == "con" || stem == "prn" || stem == "aux" || stem == "nul"
}
