// Package diskspace tells how much room a disk has.
package diskspace

// Reserve is the least free space with which a crawl goes on, whatever output.min_free
// says. Badger may write that much at any time, in a memtable flush and a compaction.
// It writes through mmap, so on a full disk the process gets SIGBUS.
const Reserve = 48_000_000
