package bucket

import (
	"os"
	"sync"

	"github.com/troupe-crawler/troupe/internal/diskspace"
)

const (
	blockSize = 4 << 20
	leastRead = 32 << 10
	maxCache  = 32 << 30
)

// blockCache keeps what has been downloaded in a temporary file. An export reads each file once
// from end to end, and then its records in order of URL, which would cost a request for each page.
// It takes at most half of the free space, and drops nothing: with reads in random order that would gain nothing.
type blockCache struct {
	mu      sync.Mutex
	file    *os.File // nil until the first block
	offsets map[blockID]int64
	size    int64
	limit   int64
}

type blockID struct {
	name  string
	start int64
}

func newBlockCache() *blockCache {
	free, _ := diskspace.Free(os.TempDir()) // without that folder nothing is kept
	return &blockCache{offsets: map[blockID]int64{}, limit: min(free/2, maxCache)}
}

// read fills p from a block, and reports whether it has that block.
func (c *blockCache) read(id blockID, p []byte, offset int64) (found bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at, found := c.offsets[id]
	if found {
		_, err = c.file.ReadAt(p, at+offset)
	}
	return found, err
}

func (c *blockCache) hasRoom() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.size+blockSize <= c.limit
}

// add keeps a block if it can. After a failure the cache counts as full.
func (c *blockCache) add(id blockID, block []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	if c.file == nil {
		c.file, err = os.CreateTemp("", "troupe-bucket-")
		if err == nil {
			_ = os.Remove(c.file.Name()) // where an open file can be unlinked, it goes with the process
		}
	}
	if err == nil {
		_, err = c.file.WriteAt(block, c.size)
	}
	if err != nil {
		c.limit = 0
		return
	}
	c.offsets[id] = c.size
	c.size += int64(len(block))
}

// objectReader reads an object through the cache. Once that is full, it reads ahead in memory, and
// further each time that a read goes on where the last download ended.
type objectReader struct {
	folder *Folder
	name   string
	size   int64

	mu          sync.Mutex
	window      []byte
	windowStart int64
}

// ReadAt is given only ranges within the object.
func (r *objectReader) ReadAt(p []byte, offset int64) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for n < len(p) {
		at := offset + int64(n)
		piece := p[n:min(len(p), n+int(blockSize-at%blockSize))]
		if err := r.readInBlock(piece, at); err != nil {
			return n, err
		}
		n += len(piece)
	}
	return n, nil
}

func (r *objectReader) readInBlock(p []byte, at int64) error {
	cache, id := r.folder.cache, blockID{r.name, at - at%blockSize}
	if found, err := cache.read(id, p, at-id.start); found {
		return err
	}
	if cache.hasRoom() {
		block, err := r.folder.getRange(r.name, id.start, min(blockSize, r.size-id.start))
		if err == nil {
			copy(p, block[at-id.start:])
			cache.add(id, block)
		}
		return err
	}
	if end := r.windowStart + int64(len(r.window)); at < r.windowStart || at+int64(len(p)) > end {
		size := max(leastRead, len(p))
		if at >= r.windowStart && at <= end {
			size = max(size, min(2*len(r.window), blockSize))
		}
		window, err := r.folder.getRange(r.name, at, min(int64(size), r.size-at))
		if err != nil {
			return err
		}
		r.window, r.windowStart = window, at
	}
	copy(p, r.window[at-r.windowStart:])
	return nil
}
