package persistence

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/sealed"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// sealAll seals every file. The caller has committed all that was written.
func (o *output) sealAll() error {
	if err := o.checkFiles(); err != nil {
		return err
	}
	for _, f := range o.files {
		f.State = full
	}
	return o.sealFull()
}

// sealBegunBy seals the files that were created at that time or before. The caller has committed all that was written.
func (o *output) sealBegunBy(limit time.Time) error {
	for _, f := range o.files {
		if f.State == growing && !f.created.After(limit) {
			if err := o.checkFile(f); err != nil {
				return err
			}
			f.State = full
		}
	}
	return o.sealFull()
}

// sealFull hands the full files over to the user. The manifest comes last, so that
// it never names a file that a restart would look for.
func (o *output) sealFull() error {
	count := len(o.files)
	for _, f := range o.files {
		if f.State == full {
			if err := o.seal(f); err != nil {
				return err
			}
		}
	}
	o.files = slices.DeleteFunc(o.files, func(f *file) bool { return f.State == handedOver })
	if len(o.files) == count {
		return nil
	}
	return o.writeManifest()
}

func (o *output) seal(f *file) error {
	if err := f.close(); err != nil {
		return err
	}
	var b batch
	if f.Format == settings.WARC {
		if err := o.writeIndex(f); err != nil {
			return err
		}
		b.add(nil, storage.Op{Key: garbageKey(f.indexPrefix()), Value: []byte{}})
	}
	if err := o.fail(storage.StepSeal); err != nil {
		return err
	}
	f.State, f.SHA256, f.Hashing = handedOver, f.digester.digest().SHA256, nil
	b.add(nil, storage.Op{Key: f.key(), Value: f.encode()})
	if err := o.db.apply(b.ops); err != nil {
		return err
	}
	if f.Format == settings.WARC {
		o.cleaner.discard(f.indexPrefix())
	}
	o.sealed = append(o.sealed, f.catalogEntry)
	return nil
}

func (o *output) writeIndex(f *file) error {
	defer f.index.Close()
	if err := o.fail(storage.StepIndex); err != nil {
		return err
	}
	d := newDigester()
	defer func() { f.Index = d.digest() }()
	return o.disk.Replace(filepath.Join(o.dir, f.indexName()), 0o666, func(w io.Writer) error {
		w = io.MultiWriter(w, d)
		return f.index.Each(func(line []byte) error {
			_, err := w.Write(line)
			return err
		})
	})
}

// updateSealed changes the catalog entry of a sealed file, and the list with it.
func (o *output) updateSealed(number uint64, update func(*catalogEntry)) error {
	entry := &o.sealed[slices.IndexFunc(o.sealed, func(e catalogEntry) bool { return e.Number == number })]
	update(entry)
	if err := o.db.set(entry.key(), entry.encode()); err != nil {
		return err
	}
	return o.writeManifest()
}

// listed returns what the list of sealed files says of a sealed file and its index.
func (l catalogEntry) listed() []sealed.File {
	files := []sealed.File{{Name: l.Name, Size: l.Length, SHA256: l.SHA256}}
	for _, n := range l.Outcomes {
		files[0].Outcomes += n
	}
	if l.Format == settings.WARC {
		files = append(files, sealed.File{Name: l.indexName(), Size: l.Index.Size, SHA256: l.Index.SHA256})
	}
	for i := range files {
		if l.Uploaded != "" {
			files[i].Uploaded = l.Uploaded + "/" + files[i].Name
		}
	}
	return files
}

// writeManifest writes the list of sealed files and then the manifest, so that the list has every file that the manifest names.
func (o *output) writeManifest() error {
	var files []sealed.File
	for _, entry := range o.sealed {
		files = append(files, entry.listed()...)
	}
	if len(files) == 0 {
		return nil
	}
	list, manifest := sealed.Encode(files)
	if err := o.writeIfChanged(sealed.ListName(o.node), list); err != nil {
		return err
	}
	return o.writeIfChanged(sealed.ManifestName(o.node), manifest)
}

func (o *output) writeIfChanged(name string, content []byte) error {
	path := filepath.Join(o.dir, name)
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return nil
	}
	if err := o.fail(storage.StepManifest); err != nil {
		return err
	}
	return o.disk.WriteFile(path, 0o666, content)
}
