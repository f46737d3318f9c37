//go:build linux

package main

import (
	"fmt"
	"time"
)

// seenSet measures what a crawl costs that queues this many URLs, whether or not they fit limits.seen_memory.
func seenSet(hosts int, urls int64) func(*workspace) error {
	return func(ws *workspace) error { return queueURLs(ws, hosts, urls) }
}

func queueURLs(ws *workspace, hosts int, urls int64) error {
	const children = 200
	s, err := ws.newSite(hosts, 1<<40, children, 10_000)
	if err != nil {
		return err
	}
	c, err := ws.newCrawl(s.seeds())
	if err != nil {
		return err
	}
	p, err := c.start(fmt.Sprint("crawl.max_pages = ", urls/children))
	if err != nil {
		return err
	}
	// The counters go with the process, so the last figures are from up to a sample before its end.
	var storeRead, files, written, diskRead, peakSize int64
	for sample := 0; p.running(200 * time.Millisecond); sample++ {
		files = max(files, int64(p.openFiles()))
		diskRead, written = max(diskRead, p.ioBytes("read_bytes")), max(written, p.ioBytes("write_bytes"))
		storeRead = max(storeRead, int64(c.metrics()["troupe_store_read_bytes_total"]))
		if sample%10 == 0 {
			peakSize = max(peakSize, c.stateSize())
		}
	}
	if err := p.wait(); err != nil {
		return err
	}
	size := c.stateSize()
	again, took, err := resume(c, 0.99*float64(urls))
	if err != nil {
		return err
	}
	ws.say("%d million URLs on %d hosts: %.0f MB at the peak; for each URL %.1f µs, %d bytes written, %d read from the store and %d from the disk",
		urls/1e6, hosts, megabytes(p.peakAnon), micros(p.cpu, urls), written/urls, storeRead/urls, diskRead/urls)
	ws.say("  %.0f MB of state at the end and %.0f at the peak, at most %d open files; resumed in %.1f s and %.0f MB",
		megabytes(size), megabytes(max(size, peakSize)), files, took.Seconds(), megabytes(again.anon()))
	return again.stop()
}
