package outputs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/internal/sealed"
	"github.com/troupe-crawler/troupe/internal/tally"
)

const (
	jsonlSuffix = ".jsonl"
	warcSuffix  = ".warc.gz"
	indexSuffix = ".cdxj"
)

// folder is an output folder. Every read of the output goes through its FS, whose
// files must implement io.ReaderAt.
type folder struct {
	fs.FS
	name string // for messages
}

// ReadDir passes the call on. Embedding hides this method of the FS, and a bucket has no other way to list.
func (f folder) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(f.FS, name) }

// ReadFile passes the call on, as ReadDir does.
func (f folder) ReadFile(name string) ([]byte, error) { return fs.ReadFile(f.FS, name) }

// openFolders opens the output folders that dirs name, each once. The buckets come first.
func openFolders(dirs []string) ([]folder, error) {
	folders, dirs, err := openBuckets(dirs)
	if err != nil {
		return nil, err
	}
	var seen []fs.FileInfo
	for _, dir := range dirs {
		if info, err := os.Stat(filepath.Join(dir, "output")); err == nil && info.IsDir() {
			dir = filepath.Join(dir, "output")
		}
		info, err := os.Stat(dir)
		const remedy = "name a crawl's folder (crawl.dir) or its output folder"
		if err != nil {
			return nil, fmt.Errorf("there is no folder %s; %s", dir, remedy)
		} else if !info.IsDir() {
			return nil, fmt.Errorf("%s is a file; %s", dir, remedy)
		}
		if !slices.ContainsFunc(seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			seen, folders = append(seen, info), append(folders, folder{os.DirFS(dir), dir})
		}
	}
	return folders, nil
}

// File is a JSONL, WARC or CDXJ file of the output.
type File struct {
	Name string
	Path string // with its folder, for messages
	// Sealed is what the crawl has listed of the file. It is nil if no list names the file, which may then be open.
	Sealed *sealed.File

	folder fs.FS
}

// IsWARC reports whether the file is a WARC file.
func (f *File) IsWARC() bool { return strings.HasSuffix(f.Name, warcSuffix) }

// IsJSONL reports whether the file is a JSONL file.
func (f *File) IsJSONL() bool { return strings.HasSuffix(f.Name, jsonlSuffix) }

// Content is an opened [File].
type Content struct {
	io.ReaderAt
	io.Closer
	File *File
	Size int64 // when it was opened
}

// Open opens the file for reading.
func (f *File) Open() (*Content, error) {
	opened, err := f.folder.Open(f.Name)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", f.Path, err)
	}
	info, err := opened.Stat()
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return &Content{opened.(io.ReaderAt), opened, f, info.Size()}, nil
}

// Reader reads the content from its start.
func (c *Content) Reader() io.Reader { return io.NewSectionReader(c, 0, c.Size) }

// Listing is the files in some output folders.
type Listing struct {
	Files []*File
	// Absent are the sealed files that are in none of the folders.
	Absent []sealed.File

	byName  map[string]*File
	tallies []tally.Tally
}

// List lists dirs, each a crawl's folder, its output folder, or s3://bucket/prefix.
func List(dirs []string) (*Listing, error) {
	folders, err := openFolders(dirs)
	if err != nil {
		return nil, err
	}
	// The lists are read first, so that a running crawl has finished each file that they name.
	listed, err := loadSealed(folders)
	if err != nil {
		return nil, err
	}
	l := &Listing{byName: map[string]*File{}}
	for _, dir := range folders {
		if err := l.add(dir, listed); err != nil {
			return nil, fmt.Errorf("in %s: %w", dir.name, err)
		}
	}
	for name, f := range listed {
		if l.byName[name] == nil {
			if slices.ContainsFunc(folders, func(dir folder) bool { return f.Uploaded == dir.name+"/"+name }) {
				f.Uploaded = "" // that bucket has been listed, and lacks it
			}
			l.Absent = append(l.Absent, *f)
		}
	}
	slices.SortFunc(l.Absent, func(a, b sealed.File) int { return strings.Compare(a.Name, b.Name) })
	return l, nil
}

func loadSealed(folders []folder) (map[string]*sealed.File, error) {
	listed := map[string]*sealed.File{}
	for _, dir := range folders {
		files, err := sealed.Load(dir)
		if err != nil {
			return nil, fmt.Errorf("in %s: %w", dir.name, err)
		}
		for _, f := range files {
			if earlier := listed[f.Name]; earlier == nil || earlier.SHA256 == "" && f.HasSize() || f.Uploaded != "" {
				listed[f.Name] = &f
			}
		}
	}
	return listed, nil
}

func (l *Listing) add(dir folder, listed map[string]*sealed.File) error {
	entries, err := fs.ReadDir(dir, ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if l.byName[name].isInBucket() {
			continue // a copy of that object
		}
		f := &File{Name: name, Path: strings.TrimSuffix(dir.name, string(filepath.Separator)) + string(filepath.Separator) + name, Sealed: listed[name], folder: dir.FS}
		// macOS leaves a hidden "._name" beside each file that it copies.
		if !entry.IsDir() && name[0] != '.' && (f.IsJSONL() || f.IsWARC() || strings.HasSuffix(name, indexSuffix)) {
			l.Files, l.byName[name] = append(l.Files, f), f
		}
	}
	l.tallies, err = tally.Merge(l.tallies, dir)
	return err
}

// Named returns the file with a name, or nil.
func (l *Listing) Named(name string) *File { return l.byName[name] }

// IndexOf returns the CDXJ file of a WARC file, or nil.
func (l *Listing) IndexOf(warc *File) *File {
	return l.byName[strings.TrimSuffix(warc.Name, warcSuffix)+indexSuffix]
}

// IsAbsent reports whether name is a sealed file that is in none of the folders.
func (l *Listing) IsAbsent(name string) bool {
	_, found := slices.BinarySearchFunc(l.Absent, name, func(f sealed.File, name string) int { return strings.Compare(f.Name, name) })
	return found
}

// openFiles keeps a few files open for reading at random.
type openFiles map[*File]*Content

func (h openFiles) open(f *File) (*Content, error) {
	if content := h[f]; content != nil {
		return content, nil
	}
	if len(h) >= 64 {
		h.close()
	}
	content, err := f.Open()
	if err == nil {
		h[f] = content
	}
	return content, err
}

func (h openFiles) close() {
	for f, content := range h {
		_ = content.Close()
		delete(h, f)
	}
}
