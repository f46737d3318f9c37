package bucket

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
)

// Folder is the objects directly under a prefix, as a file system. Its files implement io.ReaderAt.
type Folder struct {
	bucket *Bucket
	cache  *blockCache

	mu     sync.Mutex
	listed map[string]objectInfo // as of the last ReadDir
}

// Folder returns the file system of the objects under the prefix.
func (b *Bucket) Folder() *Folder { return &Folder{bucket: b, cache: newBlockCache()} }

// ReadDir implements fs.ReadDirFS for ".". Each call asks the store.
func (f *Folder) ReadDir(name string) (entries []fs.DirEntry, _ error) {
	if name != "." {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: fs.ErrNotExist}
	}
	listed := map[string]objectInfo{}
	err := f.bucket.try(func() error {
		for object := range f.bucket.client.ListObjectsIter(context.Background(), f.bucket.Bucket, minio.ListObjectsOptions{Prefix: f.bucket.key("")}) {
			if object.Err != nil {
				return object.Err
			}
			if !strings.HasSuffix(object.Key, "/") {
				listed[path.Base(object.Key)] = objectInfo{path.Base(object.Key), object.Size, object.LastModified}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, info := range listed {
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listed = listed
	return entries, nil
}

// ReadFile implements fs.ReadFileFS. It takes one request, so it gives one version of a list that is being replaced.
func (f *Folder) ReadFile(name string) ([]byte, error) {
	return f.get(name, minio.GetObjectOptions{}, 0)
}

func (f *Folder) get(name string, options minio.GetObjectOptions, size int64) ([]byte, error) {
	content := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	err := f.bucket.try(func() error {
		body, _, _, err := f.bucket.client.GetObject(context.Background(), f.bucket.Bucket, f.bucket.key(name), options)
		if err != nil {
			return err
		}
		defer body.Close()
		content.Reset()
		_, err = content.ReadFrom(body)
		return err
	})
	return content.Bytes(), err
}

func (f *Folder) getRange(name string, offset, size int64) ([]byte, error) {
	var options minio.GetObjectOptions
	if err := options.SetRange(offset, offset+size-1); err != nil {
		return nil, err
	}
	content, err := f.get(name, options, size)
	if err == nil && int64(len(content)) != size {
		return nil, errors.New("the object has changed since it was listed")
	}
	return content, err
}

// Stat implements fs.StatFS, for the objects that ReadDir has listed.
func (f *Folder) Stat(name string) (fs.FileInfo, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	info, found := f.listed[name]
	if !found && name != "." {
		return nil, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
	}
	info.name = name
	return info, nil
}

// Open implements fs.FS, for the objects that ReadDir has listed.
func (f *Folder) Open(name string) (fs.File, error) {
	info, err := f.Stat(name)
	if err != nil {
		return nil, err
	}
	return &object{io.NewSectionReader(&objectReader{folder: f, name: name, size: info.Size()}, 0, info.Size()), info}, nil
}

type object struct {
	*io.SectionReader
	info fs.FileInfo
}

func (o *object) Stat() (fs.FileInfo, error) { return o.info, nil }
func (o *object) Close() error               { return nil }

type objectInfo struct {
	name     string
	size     int64
	modified time.Time
}

func (i objectInfo) Name() string       { return i.name }
func (i objectInfo) Size() int64        { return i.size }
func (i objectInfo) ModTime() time.Time { return i.modified }
func (i objectInfo) IsDir() bool        { return i.name == "." }
func (i objectInfo) Sys() any           { return nil }

func (i objectInfo) Mode() fs.FileMode {
	if i.IsDir() {
		return fs.ModeDir | 0o555
	}
	return 0o444
}
