//go:build linux

package main

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/klauspost/compress/gzip"
)

func warc(ws *workspace) error {
	s, err := ws.usualSite()
	if err != nil {
		return err
	}
	if err := ws.versusCompressing("30 KB pages", s.served.Load, s.seeds()); err != nil {
		return err
	}
	m, err := ws.newManuals(inPlace)
	if err != nil {
		return err
	}
	return ws.versusCompressing("manuals", m.served, m.seeds["http"])
}

// versusCompressing compares what WARC adds to a crawl with what its records cost alone. The
// machine's pace drifts, so those are compressed again right after each run that wrote them.
func (ws *workspace) versusCompressing(what string, served func() int64, seeds []string) error {
	var alone []float64
	plain, before := ws.troupeOn(seeds), int64(0)
	withWARC := ws.troupeThen(func(c *crawl) error {
		spent, err := compressAgain(filepath.Join(c.dir, "output"))
		alone = append(alone, micros(spent, served()-before))
		return err
	}, seeds, `output.formats = ["jsonl", "warc"]`)
	costs, err := ws.compare(served, plain, func() ([]*process, error) {
		before = served()
		return withWARC()
	})
	if err != nil {
		return err
	}
	added := costs[1].cpu - costs[0].cpu
	ws.say("%s: adds %.0f µs a page to %.0f; gzip and digests alone take %.0f: %.2fx", what, added, costs[0].cpu, median(alone), added/median(alone))
	return nil
}

// compressAgain times the work that no WARC writer can avoid, on every record in a folder.
func compressAgain(dir string) (spent time.Duration, err error) {
	const batchSize = 256 << 20
	paths, _ := filepath.Glob(filepath.Join(dir, "*.warc.gz")) // the pattern is valid
	if len(paths) == 0 {
		return 0, errors.New("the crawl wrote no WARC file")
	}
	var batch [][]byte
	size := 0
	for _, path := range paths {
		err := eachRecord(path, func(record []byte) {
			batch, size = append(batch, record), size+len(record)
			if size >= batchSize {
				spent, batch, size = spent+compress(batch), nil, 0
			}
		})
		if err != nil {
			return 0, err
		}
	}
	return spent + compress(batch), nil
}

func eachRecord(path string, visit func([]byte)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var (
		member gzip.Reader
		record bytes.Buffer
	)
	for in := bufio.NewReader(file); ; record.Reset() {
		if err := member.Reset(in); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		member.Multistream(false)
		if _, err := record.ReadFrom(&member); err != nil {
			return err
		}
		visit(bytes.Clone(record.Bytes()))
	}
}

// compress hashes each record's block and payload, and makes it a gzip member. It keeps
// every core busy, as the crawl does, since cores slow each other down.
func compress(records [][]byte) time.Duration {
	cores, blank := runtime.GOMAXPROCS(0), []byte("\r\n\r\n")
	var busy sync.WaitGroup
	runtime.GC() // not while it is timed
	before := ownTime()
	for core := range cores {
		busy.Go(func() {
			w, _ := gzip.NewWriterLevel(io.Discard, gzip.BestSpeed) // the level is valid
			for _, record := range records[core*len(records)/cores : (core+1)*len(records)/cores] {
				_, block, _ := bytes.Cut(record, blank)
				_, payload, _ := bytes.Cut(block, blank)
				sha1.Sum(block)
				sha1.Sum(payload)
				w.Reset(io.Discard)
				_, _ = w.Write(record) // Discard does not fail
				_ = w.Close()
			}
		})
	}
	busy.Wait()
	return ownTime() - before
}

func ownTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
