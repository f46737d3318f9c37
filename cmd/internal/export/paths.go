package export

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/troupe-crawler/troupe/internal/urls"
)

// These keep a path well inside what every file system takes.
const (
	maxSegment = 100
	maxFolders = 400
)

// namer gives each page a path of its own, even where case does not count. It keeps
// the hashes of the paths that it has given.
//
// Invariant: every file's name ends in ".md" and no folder's does, so a file and a
// folder never want the same name.
type namer map[uint64]struct{}

// name returns host/folder/page.md, with the query, the task and the stamp before
// ".md" where there are any, and a hash too if that path is taken.
func (n namer) name(address, task, stamp string) string {
	parts := urls.Split(address)
	segments := strings.Split(parts.Path, "/")
	stem := segments[len(segments)-1]
	if ext := strings.ToLower(path.Ext(stem)); ext == ".html" || ext == ".htm" || ext == ".md" {
		stem = stem[:len(stem)-len(ext)]
	}
	stem = segment(join(cmp.Or(stem, "index"), parts.Query, task))

	dir := folder(join(parts.Host, parts.Port))
	for _, name := range segments[:len(segments)-1] {
		if name != "" && len(dir) < maxFolders {
			dir += "/" + folder(name)
		}
	}
	base := dir + "/" + join(stem, stamp)
	name := base + ".md"
	for try := 0; !n.reserve(name); try++ {
		name = fmt.Sprintf("%s~%08x.md", base, uint32(xxhash.Sum64String(fmt.Sprintln(address, task, try))))
	}
	return name
}

func (n namer) reserve(name string) bool {
	key := xxhash.Sum64String(norm.NFD.String(cases.Fold().String(strings.ToUpper(name))))
	_, taken := n[key]
	n[key] = struct{}{}
	return !taken
}

func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "_")
}

func folder(text string) string {
	name := segment(text)
	if strings.EqualFold(path.Ext(name), ".md") {
		name += "_"
	}
	return name
}

// segment makes one name that Linux, macOS and Windows all take as it is.
func segment(text string) string {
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
