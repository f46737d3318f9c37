package persistence

import (
	"os"
	"path/filepath"
	"time"

	"github.com/troupe-crawler/troupe/persistence/internal/disk"
)

// The extensions of Badger's write-ahead logs and value logs. Their names are rising numbers.
const (
	writeAheadLogExt = ".mem"
	valueLogExt      = ".vlog"
)

// findLogsEvery bounds the cost of listing the folder and the process's mappings.
const findLogsEvery = time.Second

// activeLogs turns reading ahead off for the two logs that Badger is appending to.
//
// Badger writes them through mappings. Where Linux reads ahead in a mapping, it caches the file in
// large folios, and a sync then writes a whole folio for one changed byte: about 350 KB for a
// commit of 5 KB. A slow crawl makes many such commits.
type activeLogs struct {
	dir     string
	foundAt time.Time
	current logPair
}

// logPair is the paths of a write-ahead log and a value log.
type logPair struct{ writeAhead, value string }

// refresh turns reading ahead off for the logs that Badger has begun since the last call. It turns reading
// ahead on again for a full value log, since its values are read in order.
func (a *activeLogs) refresh(now time.Time) error {
	if now.Sub(a.foundAt) < findLogsEvery {
		return nil
	}
	a.foundAt = now
	newest, err := newestLogs(a.dir)
	if err != nil || newest == a.current {
		return err
	}
	readAhead := map[string]bool{a.current.value: true}
	readAhead[newest.writeAhead], readAhead[newest.value] = false, false
	if err := disk.SetReadAhead(readAhead); err != nil {
		return err
	}
	a.current = newest
	return nil
}

func newestLogs(dir string) (newest logPair, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		switch filepath.Ext(entry.Name()) {
		case writeAheadLogExt:
			newest.writeAhead = laterLog(newest.writeAhead, filepath.Join(dir, entry.Name()))
		case valueLogExt:
			newest.value = laterLog(newest.value, filepath.Join(dir, entry.Name()))
		}
	}
	return newest, err
}

// laterLog returns the path with the higher number. Numbers outgrow their leading zeros in a long crawl.
func laterLog(a, b string) string {
	if len(a) > len(b) || len(a) == len(b) && a > b {
		return a
	}
	return b
}
