package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"time"
)

// file is one member of an archive. A name that ends in a slash is an empty folder.
type file struct {
	name  string
	mode  fs.FileMode
	data  []byte
	owner int // the number of its user and group
}

func tarGz(modified time.Time, files []file) ([]byte, error) {
	archive, tarErr := tarOf(modified, files)
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	_, err := compressor.Write(archive)
	err = errors.Join(tarErr, err, compressor.Close())
	return out.Bytes(), err
}

// tarOf lists each folder before its files, as dpkg needs.
func tarOf(modified time.Time, files []file) ([]byte, error) {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	write := func(f file) error {
		err := archive.WriteHeader(&tar.Header{
			Name: f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: modified,
			Uid: f.owner, Gid: f.owner, Format: tar.FormatGNU,
		})
		if err == nil {
			_, err = archive.Write(f.data)
		}
		return err
	}
	listed := map[string]bool{}
	var err error
	for _, f := range files {
		for i, c := range f.name {
			if folder := f.name[:i+1]; c == '/' && folder != f.name && !listed[folder] {
				listed[folder] = true
				err = errors.Join(err, write(file{name: folder, mode: 0o755}))
			}
		}
		err = errors.Join(err, write(f))
	}
	err = errors.Join(err, archive.Close())
	return out.Bytes(), err
}

func zipped(modified time.Time, files []file) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: modified}
		header.SetMode(f.mode)
		w, err := archive.CreateHeader(header)
		if err == nil {
			_, err = w.Write(f.data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}
