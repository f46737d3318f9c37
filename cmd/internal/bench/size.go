//go:build linux

package main

import (
	"errors"
	"fmt"
	"time"
)

const hourDelay = `politeness.delay = "1h"`

// resume starts a crawl that has to wait an hour for every host, and returns once it shows its queue.
func resume(c *crawl, queued float64) (p *process, took time.Duration, err error) {
	began := time.Now()
	if p, err = c.start(hourDelay); err != nil {
		return nil, 0, err
	}
	for c.metrics()["troupe_frontier_queued"] < queued {
		if !p.running(20*time.Millisecond) || time.Since(began) > time.Minute {
			return nil, 0, errors.Join(errors.New("the queue did not come back"), p.stop())
		}
	}
	return p, time.Since(began), nil
}

func manyHosts(ws *workspace) error { return ws.crawlHosts(100_000) }

func millionHosts(ws *workspace) error { return ws.crawlHosts(1_000_000) }

// crawlHosts fetches one page from each of many seeds' hosts, and then resumes the crawl, in which each has more pages waiting.
func (ws *workspace) crawlHosts(hosts int) error {
	const children, watch = 8, 30 * time.Second
	s, err := ws.newSite(hosts, 1000, children, 5000)
	if err != nil {
		return err
	}
	c, err := ws.newCrawl(s.seeds())
	if err != nil {
		return err
	}
	first, err := c.start("crawl.max_pages_per_host = 1")
	if err != nil {
		return err
	}
	if err := first.wait(); err != nil {
		return err
	}
	if served := s.served.Load(); served != int64(hosts) {
		return fmt.Errorf("%d hosts have served %d pages\n%s", hosts, served, first.log.String())
	}
	ws.say("%d hosts: %.0f MB at the peak of crawling them, %.0f µs each, %.0f MB on disk",
		hosts, megabytes(first.peakAnon), micros(first.cpu, int64(hosts)), megabytes(c.stateSize()))
	p, took, err := resume(c, float64(children*hosts))
	if err != nil {
		return err
	}
	p.running(watch) // it is given its seeds again
	before := p.spent()
	p.running(watch)
	ws.say("resumed in %.1f s, with %.0f MB at the peak; while all wait, %.0f MB and %.2f%% of a core",
		took.Seconds(), megabytes(p.peakAnon), megabytes(p.anon()), 100*float64(p.spent()-before)/float64(watch))
	return p.stop()
}

// drain queues two million URLs, fetches them all, and sees how much of the state stays.
func drain(ws *workspace) error {
	const hosts, pages, children = 100, 20_000, 200
	s, err := ws.newSite(hosts, pages, children, 5000)
	if err != nil {
		return err
	}
	c, err := ws.newCrawl(s.seeds())
	if err != nil {
		return err
	}
	p, err := c.start("crawl.daemon = true")
	if err != nil {
		return err
	}
	var peak int64
	for idle := 0; idle < 15; {
		before := s.served.Load()
		if !p.running(time.Second) {
			return errors.Join(errors.New("it ended early"), p.wait())
		}
		peak, idle = max(peak, c.stateSize()), idle+1
		if s.served.Load() > before {
			idle = 0
		}
	}
	ws.say("%.2f million URLs queued and fetched: %.0f MB of state at the peak and %.0f at the end",
		float64(s.served.Load())/1e6, megabytes(peak), megabytes(c.stateSize()))
	return p.stop()
}

// steadyNewPages crawls hosts whose pages each bring one new page, so the queue stays short while chunks come and go.
func steadyNewPages(ws *workspace) error {
	s, err := ws.newSite(100, 1<<40, 1, 30_000)
	if err != nil {
		return err
	}
	return ws.watchSteady(s, "crawl.max_depth = 1000000000")
}

func steadyRecrawl(ws *workspace) error {
	s, err := ws.usualSite()
	if err != nil {
		return err
	}
	return ws.watchSteady(s, "recrawl.enabled = true", `recrawl.min_interval = "1s"`, `recrawl.max_interval = "2s"`)
}

func (ws *workspace) watchSteady(s *site, keys ...string) error {
	c, err := ws.newCrawl(s.seeds())
	if err != nil {
		return err
	}
	p, err := c.start(keys...)
	if err != nil {
		return err
	}
	const samples = 10
	for i := range samples {
		p.peakAnon = 0
		if !p.running(ws.length / samples) {
			return errors.Join(errors.New("it ended early"), p.wait())
		}
		m := c.metrics()
		ws.say("%v: %.2f million requests, at most %.0f MB, %.0f goroutines, %.0f open files, %.0f MB of state",
			ws.length/samples*time.Duration(i+1), float64(s.served.Load())/1e6, megabytes(p.peakAnon),
			m["go_goroutines"], m["process_open_fds"], megabytes(c.stateSize()))
	}
	return p.stop()
}
