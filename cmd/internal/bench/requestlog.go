//go:build linux

package main

import (
	"errors"
	"maps"
	"net"
	"sync"
	"time"
)

// requestLog notices the gaps between the requests to each host, the requests that come early, and the pages that are fetched twice.
type requestLog struct {
	mu       sync.Mutex
	lastAt   map[[4]byte]time.Time
	fetched  map[loggedPage]bool
	watching bool
	longest  time.Duration // between two requests to one host, while watching
	repeats  int
	delay    time.Duration // a request that follows another sooner than this is early
	early    int
}

func newRequestLog(delay time.Duration) *requestLog {
	return &requestLog{lastAt: map[[4]byte]time.Time{}, fetched: map[loggedPage]bool{}, delay: delay}
}

type loggedPage struct {
	host [4]byte
	page int
}

// add is called just before a request is answered. page is negative for robots.txt.
func (l *requestLog) add(host net.IP, page int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p, now := loggedPage{[4]byte(host), page}, time.Now()
	if l.watching {
		l.longest = max(l.longest, now.Sub(l.lastAt[p.host]))
	}
	if now.Sub(l.lastAt[p.host]) < l.delay {
		l.early++
	}
	if l.fetched[p] {
		l.repeats++
	}
	l.lastAt[p.host] = now
	if page >= 0 {
		l.fetched[p] = true
	}
}

// await waits until each of the hosts has had a request after a moment, and returns when that was, to 10 ms.
// From then on the log notices gaps.
func (l *requestLog) await(hosts int, after time.Time) (time.Time, error) {
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(10 * time.Millisecond) {
		l.mu.Lock()
		served := 0
		for _, at := range l.lastAt {
			if at.After(after) {
				served++
			}
		}
		l.watching = l.watching || served == hosts
		l.mu.Unlock()
		if served == hosts {
			return time.Now(), nil
		}
	}
	return time.Time{}, errors.New("some hosts have had no request for a minute")
}

func (l *requestLog) figures() (longestGap time.Duration, repeats int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.longest, l.repeats
}

// pages returns a copy of the set of pages that have been served, and how many requests came early.
func (l *requestLog) pages() (served map[loggedPage]bool, early int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.fetched), l.early
}
