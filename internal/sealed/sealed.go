// Package sealed is the list of a node's sealed output files, with their sizes and
// SHA-256 digests. Package persistence writes the list, and the offline tools read it.
package sealed

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// File is what a sealed file was when the crawl sealed it.
type File struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	// SHA256 is in hex. It is "" for a file that a release with state format 2 sealed, until a run has read that file.
	SHA256 string `json:"sha256,omitempty"`
	// Outcomes is how many outcomes the file has, leaving out those that a release with state format 2 wrote.
	Outcomes int64 `json:"outcomes,omitempty"`
	// Uploaded is the address of the file's copy in a bucket, or "".
	Uploaded string `json:"uploaded,omitempty"`
}

// HasSize reports whether Size is known. An index may be empty, so 0 alone does not tell.
func (f File) HasSize() bool { return f.Size > 0 || f.SHA256 != "" }

type list struct {
	Files []File `json:"files"`
}

// ListName returns the name of a node's list.
func ListName(node string) string { return "sealed-" + node + ".json" }

// ManifestName returns the name of the file that has only the names of a node's sealed files.
func ManifestName(node string) string { return "manifest-" + node + ".txt" }

// Encode returns the content of the list and of the manifest, both in order of name.
func Encode(files []File) (listText, manifestText []byte) {
	files = slices.SortedFunc(slices.Values(files), byName)
	for _, f := range files {
		manifestText = append(append(manifestText, f.Name...), '\n')
	}
	listText, _ = json.MarshalIndent(list{files}, "", "  ") // numbers and strings cannot fail
	return append(listText, '\n'), manifestText
}

func byName(a, b File) int { return cmp.Compare(a.Name, b.Name) }

// Load reads the lists of all nodes in an output folder, in order of name. A file that only
// a manifest names, as in the output of a release with state format 2, has only its Name.
func Load(folder fs.FS) ([]File, error) {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return nil, err
	}
	found := map[string]File{}
	for _, entry := range entries {
		files, err := read(folder, entry.Name())
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			if !found[f.Name].HasSize() {
				found[f.Name] = f
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), byName), nil
}

// read returns the files that a list or a manifest names, and none for any other file.
func read(folder fs.FS, name string) ([]File, error) {
	isList, _ := path.Match(ListName("*"), name)
	isManifest, _ := path.Match(ManifestName("*"), name)
	if !isList && !isManifest {
		return nil, nil
	}
	content, err := fs.ReadFile(folder, name)
	if err != nil {
		return nil, err
	}
	text := strings.TrimPrefix(string(content), "\uFEFF")
	var l list
	if isManifest {
		for file := range strings.FieldsSeq(text) {
			l.Files = append(l.Files, File{Name: file})
		}
	} else if err := json.Unmarshal([]byte(text), &l); err != nil {
		return nil, &DamagedError{name, err}
	}
	return l.Files, nil
}

// DamagedError means that a list is not what a crawl wrote.
type DamagedError struct {
	Name  string
	Cause error
}

func (e *DamagedError) Error() string {
	return fmt.Sprintf("%s is damaged: %v; restore it from a copy, or delete it, and the crawl's next run writes it again", e.Name, e.Cause)
}
