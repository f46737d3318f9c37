//go:build s3

package persistence

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/bucket/buckettest"
	"github.com/troupe-crawler/troupe/internal/sealed"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/tally"
)

// uploading is a store with output.upload, and what it last said of its uploads.
type uploading struct {
	*testing.T
	*Store
	server  *buckettest.Server
	options Options
	said    atomic.Pointer[storage.Uploads]
}

func newUploading(t *testing.T, keep bool) *uploading {
	u := &uploading{T: t, server: buckettest.Start(t), options: testOptions(t.TempDir())}
	buckettest.SetEnv(t, u.server.Env()...)
	u.options.Output.Upload, u.options.Output.KeepUploaded, u.options.Output.RotateSize = buckettest.Address, keep, 1<<30
	u.open()
	return u
}

func (u *uploading) open() {
	u.Store = open(u.T, u.options)
	u.WatchUploads(func(state storage.Uploads) { u.said.Store(&state) })
}

// write commits one outcome with a serial, and seals its files if seal is not 0.
func (u *uploading) write(serial storage.Serial, seal uint64) {
	u.Helper()
	ok(u.T, u.Commit(storage.Commit{
		Records: []storage.Record{page(int(serial))}, FirstSerial: serial, Seal: seal,
		Writes: []storage.Write{{Partition: storage.Local, Ops: serial.Put(nil)}},
	}))
}

func (u *uploading) await(what string, holds func(storage.Uploads) bool) storage.Uploads {
	u.Helper()
	eventually(u.T, what, func() bool { return holds(*u.said.Load()) })
	return *u.said.Load()
}

func (u *uploading) awaitAll(through storage.Serial) {
	u.Helper()
	u.await("all is uploaded", func(s storage.Uploads) bool { return s.Files == 0 && s.Through == through && s.Problem == "" })
}

func (u *uploading) onDisk(pattern string) []string {
	return must(filepath.Glob(filepath.Join(u.options.Dir, "output", pattern)))
}

func TestS3AFileLeavesTheDiskOnlyOnceItIsInTheBucket(t *testing.T) {
	u := newUploading(t, false)
	u.write(10, 1)
	u.awaitAll(10)
	u.server.Refuse(buckettest.All)
	u.write(11, 2)
	u.write(12, 0)
	if s := u.await("a problem", func(s storage.Uploads) bool { return s.Problem != "" }); s.Through != 10 || s.Files != 4 || len(u.onDisk("troupe-*")) != 5 {
		t.Errorf("while the store is away: %+v, %v", s, u.onDisk("troupe-*"))
	}
	closeUnsealed(t, u.Store)

	u.server.Refuse(nil)
	u.open()
	u.await("the sealed files, and not the open ones", func(s storage.Uploads) bool { return s.Through == 11 && s.Files == 2 })
	ok(t, u.Commit(storage.Commit{Seal: 1}))
	u.awaitAll(12)
	listed := must(sealed.Load(os.DirFS(u.server.Dir)))
	for _, f := range listed {
		if got := must(digestOfFile(t.Context(), filepath.Join(u.server.Dir, f.Name))); got.SHA256 != f.SHA256 {
			t.Errorf("%s is not as listed", f.Name)
		}
	}
	if len(listed) != 9 || len(u.onDisk("troupe-*")) > 0 {
		t.Errorf("listed in the bucket: %v; on the disk: %v", listed, u.onDisk("troupe-*"))
	}
}

func TestS3AFileThatIsGoneOrChangedHoldsUpOnlyItself(t *testing.T) {
	for _, damage := range []func(string) error{os.Remove, func(path string) error { return os.Truncate(path, 1) }} {
		u := newUploading(t, true)
		u.server.Refuse(buckettest.All)
		u.write(10, 1)
		damaged := u.onDisk("*.jsonl")[0]
		ok(t, damage(damaged))
		u.server.Refuse(nil)
		u.write(11, 2)
		s := u.await("the remedy", func(s storage.Uploads) bool { return s.Files == 1 && strings.Contains(s.Problem, damaged+".lost") })
		if s.Through != 9 {
			t.Errorf("outcomes count as uploaded up to %d", s.Through)
		}
		ok(t, os.WriteFile(damaged+".lost", nil, 0o600))
		u.awaitAll(11)
	}
}

func TestS3EarlierFilesAreUploadedAndDeletedWhenTheSettingsChange(t *testing.T) {
	u := newUploading(t, true)
	ok(t, u.Close())
	u.options.Output.Upload = ""
	u.open()
	ok(t, u.Commit(storage.Commit{Records: []storage.Record{page(1)}}))
	ok(t, u.Close())
	for _, keep := range []bool{true, false} {
		u.options.Output.Upload, u.options.Output.KeepUploaded = buckettest.Address, keep
		u.open()
		u.awaitAll(0)
		ok(t, u.Close())
		if there := must(filepath.Glob(filepath.Join(u.server.Dir, "troupe-*"))); len(there) != 3 || (len(u.onDisk("troupe-*")) == 3) != keep {
			t.Errorf("with keep_uploaded = %t the bucket has %v, and the disk %v", keep, there, u.onDisk("troupe-*"))
		}
	}
}

func TestS3ALowDiskWaitsForUploadsAndThenStops(t *testing.T) {
	u := newUploading(t, false)
	u.write(10, 0)
	closeUnsealed(t, u.Store)
	u.server.Refuse(buckettest.All)
	u.options.Output.MinFree = 1 << 60
	u.open()
	u.write(11, 0)
	u.await("the open files are sealed, and wait", func(s storage.Uploads) bool { return s.DiskLow && s.Problem != "" && len(u.onDisk("*.cdxj")) == 1 })
	u.server.Refuse(nil)
	u.await("nothing to wait for", func(s storage.Uploads) bool { return s.Through == 11 && !s.DiskLow })
	if err := u.Commit(storage.Commit{Records: []storage.Record{page(12)}, FirstSerial: 12}); !errors.Is(err, ErrDiskLow) {
		t.Errorf("a commit to a disk that uploads cannot empty: %v", err)
	}
}

func TestS3TheTallyInTheBucketSaysWhetherTheRunGoesOn(t *testing.T) {
	u := newUploading(t, true)
	u.write(10, 1)
	u.awaitAll(10)
	unfinished := func() bool {
		tallies := must(tally.Load([]string{u.server.Dir}))
		if len(tallies) == 0 {
			return false
		}
		_, unfinished := tallies[0].UploadsUnfinished()
		return unfinished
	}
	saved := tally.Tally{Cluster: true, At: time.Now()}
	ok(t, saved.Save(filepath.Join(u.options.Dir, "output"), u.output.node))
	eventually(t, "a tally that was saved after the last file is sent", unfinished)
	for _, when := range []string{"a clean stop", "a run that ends at once"} {
		ok(t, u.Close())
		if unfinished() {
			t.Errorf("after %s the uploads count as unfinished", when)
		}
		u.open()
	}
	eventually(t, "the next run says that it goes on", unfinished)
}
