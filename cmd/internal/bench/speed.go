//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// cost is the processor and wall time of one page, in microseconds.
type cost struct{ cpu, wall float64 }

// crawler crawls to the end, and returns the processes that did it.
type crawler func() ([]*process, error)

func (ws *workspace) troupeOn(seeds []string, keys ...string) crawler {
	return ws.troupeThen(func(*crawl) error { return nil }, seeds, keys...)
}

// troupeThen shows the finished crawl to look before it removes the folder.
func (ws *workspace) troupeThen(look func(*crawl) error, seeds []string, keys ...string) crawler {
	return func() ([]*process, error) {
		c, err := ws.newCrawl(seeds)
		if err != nil {
			return nil, err
		}
		p, err := c.start(keys...)
		if err != nil {
			return nil, err
		}
		return []*process{p}, errors.Join(p.wait(), look(c), os.RemoveAll(c.dir))
	}
}

func (ws *workspace) wgetOn(seeds []string, flags ...string) crawler {
	return ws.runWget("wget2", seeds, append(flags, "--max-threads", "16")...)
}

// runWget crawls with wget or wget2, which keeps none of the files.
func (ws *workspace) runWget(program string, seeds []string, flags ...string) crawler {
	return func() ([]*process, error) {
		list, err := ws.write("wget.txt", strings.Join(seeds, "\n")+"\n")
		if err != nil {
			return nil, err
		}
		p, err := ws.start(program, append(flags, "-q", "-r", "-l", "0", "--delete-after", "-i", list)...)
		if err != nil {
			return nil, err
		}
		// 8 means that some links were dead.
		err = p.wait()
		if p.cmd.ProcessState != nil && p.cmd.ProcessState.ExitCode() == 8 {
			err = nil
		}
		return []*process{p}, err
	}
}

// compare runs the crawlers in turn, round after round, and returns each one's median
// cost. served counts the pages that the site has answered so far.
func (ws *workspace) compare(served func() int64, crawlers ...crawler) ([]cost, error) {
	cpu, wall := make([][]float64, len(crawlers)), make([][]float64, len(crawlers))
	var most, least int64
	for range ws.rounds {
		for i, run := range crawlers {
			before := served()
			processes, err := run()
			if err != nil {
				return nil, err
			}
			pages := served() - before
			most = max(most, pages)
			if least == 0 || pages < least {
				least = pages
			}
			var spent time.Duration
			for _, p := range processes {
				spent += p.cpu
			}
			cpu[i], wall[i] = append(cpu[i], micros(spent, pages)), append(wall[i], micros(processes[0].wall, pages))
		}
	}
	if least < most*97/100 {
		return nil, fmt.Errorf("the runs did different work: %d to %d pages", least, most)
	}
	costs := make([]cost, len(crawlers))
	for i := range costs {
		costs[i] = cost{median(cpu[i]), median(wall[i])}
	}
	return costs, nil
}

func (ws *workspace) versusWget(what string, served func() int64, troupe, wget crawler) error {
	crawlers := []crawler{troupe}
	if _, err := exec.LookPath("wget2"); err == nil {
		crawlers = append(crawlers, wget)
	}
	costs, err := ws.compare(served, crawlers...)
	if err != nil {
		return err
	}
	line := fmt.Sprintf("%s: %.0f µs of processor a page, %.0f pages a second", what, costs[0].cpu, 1e6/costs[0].wall)
	if len(costs) == 1 {
		ws.say("%s; wget2 is not installed", line)
	} else {
		ws.say("%s; wget2 %.0f µs: %.2fx per processor-second, %.2fx by the clock", line, costs[1].cpu, costs[1].cpu/costs[0].cpu, costs[1].wall/costs[0].wall)
	}
	return nil
}

func (ws *workspace) usualSite() (*site, error) { return ws.newSite(100, 600, 8, 30_000) }

func speed(ws *workspace) error {
	s, err := ws.usualSite()
	if err != nil {
		return err
	}
	return ws.versusWget("30 KB pages", s.served.Load, ws.troupeOn(s.seeds()), ws.wgetOn(s.seeds(), "--span-hosts"))
}

// leavingLinks is the cost of remembering the links that are turned away. It is worst when each of them is new.
func leavingLinks(ws *workspace) error {
	for _, distinct := range []int{15, 45} {
		s, err := ws.newSite(100, 300, 8, 30_000)
		if err != nil {
			return err
		}
		s.newLeaving = distinct
		costs, err := ws.compare(s.served.Load, ws.troupeOn(s.seeds(), "limits.remembered_links = 0"), ws.troupeOn(s.seeds()))
		if err != nil {
			return err
		}
		ws.say("45 links a page leave the scope, %d of them new: %.0f µs a page; %.0f without remembering them; %.2fx",
			distinct, costs[1].cpu, costs[0].cpu, costs[1].cpu/costs[0].cpu)
	}
	return nil
}

func replicated(ws *workspace) error {
	s, err := ws.newSite(100, 1500, 8, 30_000)
	if err != nil {
		return err
	}
	three := func() (processes []*process, err error) {
		nodes, err := ws.startCluster(s)
		for _, n := range nodes {
			processes, err = append(processes, n.process), errors.Join(err, n.wait())
		}
		return processes, err
	}
	costs, err := ws.compare(s.served.Load, ws.troupeOn(s.seeds()), three)
	if err == nil {
		ws.say("three nodes with replication: %.0f µs a page in all; one node: %.0f; %.2fx", costs[1].cpu, costs[0].cpu, costs[1].cpu/costs[0].cpu)
	}
	return err
}
