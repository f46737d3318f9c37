package persistence

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/troupe-crawler/troupe/internal/diskspace"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/persistence/internal/disk"
)

var (
	// ErrLocked means that another process has the crawl's folder.
	ErrLocked = errors.New("the crawl's folder is in use")
	// ErrDiskLow means that the disk has too little room to go on. Nothing is lost.
	ErrDiskLow = storage.ErrDiskLow

	errNewerFormat = errors.New("the crawl's state is in a newer format")
)

const (
	formatVersion = storage.Format
	idBytes       = 6
	// A killed process keeps its lock until the kernel has torn it down.
	lockWait = 500 * time.Millisecond
)

// Identity creates dir's state folder, locks it, and returns the node's random id.
// Call it before [Open] or [OpenState], and keep the lock until the Store is closed.
func Identity(dir string) (id string, lock io.Closer, err error) {
	state, err := stateDir(dir)
	if err != nil {
		return "", nil, err
	}
	f, err := os.OpenFile(filepath.Join(state, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return "", nil, err
	}
	locked, err := disk.TryLock(f)
	for start := time.Now(); !locked && err == nil && time.Since(start) < lockWait; {
		time.Sleep(10 * time.Millisecond)
		locked, err = disk.TryLock(f)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("locking %s: %w", state, err)
	case !locked:
		err = fmt.Errorf("%w: another troupe process is running in %s; stop it with `troupe stop`, or use another folder with --dir", ErrLocked, dir)
	default:
		id, err = nodeID(state)
	}
	if err != nil {
		_ = f.Close()
		return "", nil, err
	}
	return id, f, nil
}

// stateDir makes state/ private, since it holds cookies and credentials.
func stateDir(dir string) (string, error) {
	state := filepath.Join(dir, "state")
	if err := disk.Real().MakeDir(state, 0o700); err != nil {
		return "", fmt.Errorf("cannot create the crawl's folder (crawl.dir): %w", err)
	}
	return state, os.Chmod(state, 0o700)
}

// readOrCreate returns a small file's text, which is initial if the file is new.
func readOrCreate(path, initial string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return initial, disk.Real().WriteFile(path, 0o600, []byte(initial+"\n"))
	}
	return strings.TrimSpace(string(text)), err
}

func nodeID(state string) (string, error) {
	var random [idBytes]byte
	_, _ = rand.Read(random[:])
	path := filepath.Join(state, "id")
	id, err := readOrCreate(path, hex.EncodeToString(random[:]))
	if err != nil {
		return "", err
	}
	if raw, err := hex.DecodeString(id); err != nil || len(raw) != idBytes {
		return "", fmt.Errorf("%s is damaged; it must hold the %d hex digits that are in the names of this node's output files", path, 2*idBytes)
	}
	return id, nil
}

// checkFormat reads a file beside Badger, which a later format need not use. It reports whether the state has an older format.
func checkFormat(state string) (older bool, _ error) {
	path := filepath.Join(state, "format")
	text, err := readOrCreate(path, strconv.Itoa(formatVersion))
	if err != nil {
		return false, err
	}
	version, err := strconv.Atoi(text)
	switch {
	case err != nil || version < 1:
		return false, fmt.Errorf("%s is damaged; it must hold the state's format version, such as %d", path, formatVersion)
	case version > formatVersion:
		return false, fmt.Errorf("%w: %s has format %d, and this troupe reads format %d; upgrade troupe, or use another folder (crawl.dir)",
			errNewerFormat, state, version, formatVersion)
	}
	return version < formatVersion, nil
}

// upgradeFormat closes a state of an older format to its release. It must precede the first write,
// since the frontier upgrades each partition as it loads it.
func (s *Store) upgradeFormat() error {
	if !s.olderFormat {
		return nil
	}
	err := disk.Real().WriteFile(filepath.Join(s.state, "format"), 0o600, []byte(strconv.Itoa(formatVersion)+"\n"))
	s.olderFormat = err != nil
	return err
}

// minFree returns the free space that a commit must leave. With uploads the crawl waits there instead
// of ending, so there must be room below it for the requests that are still open.
func minFree(o settings.Output) int64 {
	const openRequests = 24_000_000
	if o.Upload == "" {
		return int64(o.MinFree)
	}
	return max(int64(o.MinFree), diskspace.Reserve+openRequests)
}

// minFreeToOpen lets a run start on a low disk if uploading may make room.
func minFreeToOpen(o settings.Output) int64 {
	if o.Upload != "" {
		return 0
	}
	return int64(o.MinFree)
}

// checkRoom fails unless minFree bytes would be left in dir after size more.
func checkRoom(dir string, minFree, size int64) error {
	free, err := diskspace.Free(dir)
	if err != nil {
		return err
	}
	need, remedy := diskspace.Reserve+size, "make room"
	if minFree > diskspace.Reserve {
		need, remedy = minFree+size, "make room or lower output.min_free"
	}
	if free >= need {
		return nil
	}
	return fmt.Errorf("%w: %s has %s free and needs %s; %s, then run the same command again; nothing is lost",
		ErrDiskLow, dir, humanize.Bytes(uint64(free)), humanize.Bytes(uint64(need)), remedy)
}
