// Package statichost answers for a folder of built HTML as a static host would, inside this
// process and under the address at which the folder will be published.
//
// It reads nothing outside the folder, and opens no socket. Start with [Open].
package statichost

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/troupe-crawler/troupe/internal/urls"
)

// indexNames are the files that stand for their folder. The first that exists counts.
func indexNames() []string { return []string{"index.html", "index.htm"} }

// Folder is a folder and the address at which it will be published. It is safe for concurrent use.
type Folder struct {
	name     string // as the user typed it
	resolved string // absolute, without symbolic links
	root     *os.Root
	base     string // ends in a slash
	parts    urls.Parts
}

// ParseBase returns the address of a folder as a person types it, with a slash at its end.
func ParseBase(text string) (string, error) {
	base, err := urls.ParseTyped(text)
	if err == nil && strings.Contains(base, "?") {
		return "", errors.New("it has a query")
	}
	return strings.TrimSuffix(strings.TrimSuffix(base, "/index.html"), "/") + "/", err
}

// Open opens a folder. base is from [ParseBase].
func Open(name, base string) (*Folder, error) {
	resolved, err := filepath.Abs(name)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(resolved)
	if err != nil {
		return nil, err
	}
	return &Folder{name: name, resolved: resolved, root: root, base: base, parts: urls.Split(base)}, nil
}

// Close closes the folder.
func (f *Folder) Close() error { return f.root.Close() }

// Seeds returns the URL of every HTML file, of each symbolic link that leaves the folder
// and may hide such files, and of sitemap.xml. It is empty if there is no HTML file.
func (f *Folder) Seeds() (seeds []string, _ error) {
	pages := 0
	err := fs.WalkDir(f.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s cannot be listed: %w", filepath.Join(f.name, name), err)
		case entry.IsDir():
		case isPage(name):
			seeds, pages = append(seeds, f.urlOf(name)), pages+1
		case name == "sitemap.xml":
			seeds = append(seeds, f.urlOf(name))
		case entry.Type() == fs.ModeSymlink && path.Ext(name) == "":
			if _, _, err := f.stat(name); errors.Is(err, errLeaves) {
				seeds = append(seeds, f.urlOf(name))
			}
		}
		return nil
	})
	if pages == 0 {
		return nil, err
	}
	return seeds, err
}

func isPage(name string) bool {
	return slices.Contains([]string{".html", ".htm", ".xhtml"}, strings.ToLower(path.Ext(name)))
}

// urlOf returns the one URL by which a file is reported, of the several that lead to it.
func (f *Folder) urlOf(name string) string {
	if dir, file := path.Split(name); slices.Contains(indexNames(), file) {
		if index, _, _ := f.index(path.Clean(dir)); index == name {
			name = dir
		}
	}
	// Only what would mean something else is escaped here, so that the URL is spelt as a link would spell it.
	var escaped strings.Builder
	for _, c := range []byte(name) {
		if c <= ' ' || c > '~' || strings.IndexByte(`%?#\`, c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	address, _ := urls.Parse(f.base + escaped.String()) // base is valid, and a path cannot make it invalid
	return address
}

// serves reports whether a URL leads into the folder. As in a crawl's scope, the scheme and "www." do not count.
func (f *Folder) serves(address string) bool {
	u := urls.Split(address)
	return strings.TrimPrefix(u.Host, "www.") == strings.TrimPrefix(f.parts.Host, "www.") && u.Port == f.parts.Port &&
		strings.HasPrefix(u.Path+"/", f.parts.Path)
}

var errLeaves = errors.New("a symbolic link that leaves the folder")

// stat follows the symbolic links that stay inside the folder. It returns the name by which root can open the file.
func (f *Folder) stat(name string) (openAs string, _ fs.FileInfo, _ error) {
	info, err := f.root.Stat(name)
	if _, bySystem := errors.AsType[syscall.Errno](err); err == nil || bySystem {
		return name, info, err
	}
	// The root refuses every link with an absolute target, also one that points back into the folder.
	target, err := filepath.EvalSymlinks(filepath.Join(f.resolved, name))
	if err == nil {
		target, err = filepath.Rel(f.resolved, target)
	}
	if err != nil || !filepath.IsLocal(target) {
		return "", nil, errLeaves
	}
	info, err = f.root.Stat(target)
	return target, info, err
}

// file is stat for a regular file. Anything else, such as a pipe, does not exist for a static host.
func (f *Folder) file(name string) (openAs string, _ error) {
	openAs, info, err := f.stat(name)
	if err == nil && !info.Mode().IsRegular() {
		return "", fs.ErrNotExist
	}
	return openAs, err
}

// index finds the file that stands for a folder.
func (f *Folder) index(dir string) (name, openAs string, err error) {
	for _, index := range indexNames() {
		name = path.Join(dir, index)
		if openAs, err = f.file(name); !isAbsent(err) {
			break
		}
	}
	return name, openAs, err
}

func isAbsent(err error) bool {
	absent := []error{fs.ErrNotExist, syscall.ENOTDIR, syscall.ENAMETOOLONG, syscall.ELOOP, syscall.EINVAL}
	return slices.ContainsFunc(absent, func(kind error) bool { return errors.Is(err, kind) })
}

// errNeedsSlash means that a path names a folder, and lacks its last slash.
var errNeedsSlash = errors.New("a folder")

// find returns the file for the part of a URL's path that follows the base.
func (f *Folder) find(escaped string) (name, openAs string, err error) {
	name, err = url.PathUnescape(escaped)
	if err != nil { // a lone % stands for itself
		name = escaped
	}
	isDir := name == "" || strings.HasSuffix(name, "/")
	if slices.Contains(strings.Split(name, "/"), "..") || strings.ContainsRune(name, 0) { // they were escaped in the URL
		return "", "", fs.ErrNotExist
	}
	name = path.Clean("./" + name)
	if isDir {
		return f.index(name)
	}
	if openAs, err = f.file(name); !isAbsent(err) {
		return name, openAs, err
	}
	if openAs, err = f.file(name + ".html"); !isAbsent(err) {
		return name + ".html", openAs, err
	}
	if _, _, err = f.index(name); !isAbsent(err) {
		err = errNeedsSlash
	}
	return "", "", err
}
