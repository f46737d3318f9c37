package verify

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// The entries of a WACZ file that list the others.
const (
	packageEntry = "datapackage.json"
	digestEntry  = "datapackage-digest.json"
)

// maxList bounds what is read of those two entries.
const maxList = 64 << 20

// resource is an entry as one of the two lists describes it.
type resource struct {
	Path string `json:"path"`
	Hash string `json:"hash"`
}

// WACZ compares each entry of a WACZ file with the SHA-256 that the file lists for it, and tells fault of each
// thing that is wrong. Its summary counts the entries as files. An error means that it could not finish.
func WACZ(ctx context.Context, path string, fault func(string)) (s Summary, _ error) {
	report := func(problem string) {
		s.Faults++
		fault(path + ": " + problem)
	}
	archive, err := zip.OpenReader(path)
	if errors.As(err, new(*fs.PathError)) {
		return s, err
	} else if err != nil {
		report("it is cut short, or is no ZIP file")
		return s, nil
	}
	defer archive.Close()

	var description struct {
		Resources []resource `json:"resources"`
	}
	if err := readList(archive, packageEntry, &description); err != nil {
		report(fmt.Sprintf("%s cannot be read: %v", packageEntry, err))
		return s, nil
	}
	hashes := map[string]string{}
	var digest resource
	if err := readList(archive, digestEntry, &digest); err == nil {
		description.Resources = append(description.Resources, digest)
	} else if !errors.Is(err, fs.ErrNotExist) { // the format does not require this entry
		report(fmt.Sprintf("%s cannot be read: %v", digestEntry, err))
	}
	for _, r := range description.Resources {
		hashes[r.Path] = r.Hash
		if _, err := fs.Stat(archive, r.Path); err != nil {
			report(r.Path + " is missing")
		}
	}
	for _, entry := range archive.File {
		want, isListed := hashes[entry.Name]
		switch {
		case isListed:
			s.Files++
			if problem := problemOfEntry(ctx, entry, want); ctx.Err() != nil {
				return s, ctx.Err()
			} else if problem != "" {
				report(entry.Name + " " + problem)
			}
		case entry.Name != packageEntry && entry.Name != digestEntry && !entry.FileInfo().IsDir():
			report(entry.Name + " is not listed in " + packageEntry)
		}
	}
	return s, nil
}

func readList(archive fs.FS, name string, into any) error {
	entry, err := archive.Open(name)
	if err != nil {
		return err
	}
	defer entry.Close()
	text, err := io.ReadAll(io.LimitReader(entry, maxList))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// problemOfEntry says what is wrong with an entry, or "".
func problemOfEntry(ctx context.Context, entry *zip.File, want string) string {
	if !strings.HasPrefix(want, "sha256:") {
		return "is listed without a SHA-256"
	}
	content, err := entry.Open()
	if err != nil {
		return "is damaged: " + err.Error()
	}
	defer content.Close()
	sum := sha256.New()
	if err := copyAll(ctx, sum, content); err != nil {
		return "is damaged: " + err.Error()
	}
	if !strings.EqualFold(want, fmt.Sprintf("sha256:%x", sum.Sum(nil))) {
		return "does not have the SHA-256 that is listed for it"
	}
	return ""
}
