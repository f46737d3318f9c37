//go:build linux

package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/internal/loopback"
)

// node is one process of a cluster.
type node struct {
	*crawl
	*process
}

// startCluster starts three nodes that crawl s.
func (ws *workspace) startCluster(s *site, keys ...string) (nodes []node, err error) {
	const size = 3
	secret, err := ws.write("secret", rand.Text()+rand.Text())
	if err != nil {
		return nil, err
	}
	first, err := loopback.FreePorts(size * loopback.PortsPerNode)
	if err != nil {
		return nil, err
	}
	var addresses []string
	for i := range size {
		addresses = append(addresses, fmt.Sprintf(`"127.0.0.1:%d"`, first+i*loopback.PortsPerNode))
	}
	for i, listen := range addresses {
		c, err := ws.newCrawl(s.seeds())
		if err != nil {
			return nil, err
		}
		p, err := c.start(append(slices.Clone(keys), fmt.Sprintf("cluster.name = \"n%d\"\ncluster.listen = %s\ncluster.join = [%s]\ncluster.secret_file = %q",
			i+1, listen, strings.Join(addresses, ", "), secret))...)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node{c, p})
	}
	return nodes, nil
}

// killAll ends the nodes, and returns what they have logged.
func killAll(nodes []node) (logs string) {
	for _, n := range nodes {
		_ = n.Close() // one may have been killed already
		logs += n.log.String()
	}
	return logs
}

const clusterHosts = 120

// watchedCluster starts a cluster on an endless site, and returns once all hosts are being crawled.
func (ws *workspace) watchedCluster(keys ...string) (nodes []node, s *site, err error) {
	s, err = ws.newSite(clusterHosts, 1<<40, 2, 10_000)
	if err != nil {
		return nil, nil, err
	}
	s.log.Store(newRequestLog(0))
	nodes, err = ws.startCluster(s, keys...)
	if err == nil {
		_, err = s.log.Load().await(clusterHosts, time.Time{})
	}
	return nodes, s, err
}

// failover kills one of three nodes: at the default delay, at a short one, and while nothing limits the rate.
func failover(ws *workspace) error {
	for _, delay := range []time.Duration{time.Second, 200 * time.Millisecond, 0} {
		for _, victim := range []string{"follower", "leader"} {
			var pauses, gaps, repeats, rates []float64
			for range ws.rounds {
				cost, err := ws.killOne(victim == "leader", delay)
				if err != nil {
					return err
				}
				pauses, gaps = append(pauses, cost.pause.Seconds()), append(gaps, cost.gap.Seconds())
				repeats, rates = append(repeats, float64(cost.repeats)), append(rates, cost.rate)
			}
			ws.say("delay %v, %.0f pages a second, raft's %s dies: a pause of %.2f s (at most %.2f), a longest gap of %.2f s (at most %.2f); %.0f pages are repeated (at most %.0f)",
				delay, median(rates), victim, median(pauses), slices.Max(pauses), median(gaps), slices.Max(gaps), median(repeats), slices.Max(repeats))
		}
	}
	return nil
}

// failoverCost is what the site saw of one node's death.
type failoverCost struct {
	pause   time.Duration // from the death until every host has had a request again
	gap     time.Duration // the longest between two requests to one host
	repeats int
	rate    float64 // pages a second, before the death
}

func (ws *workspace) killOne(leader bool, delay time.Duration) (cost failoverCost, err error) {
	const warmUp = 3 * time.Second
	nodes, s, err := ws.watchedCluster(fmt.Sprintf("politeness.delay = %q", delay))
	defer killAll(nodes)
	if err != nil {
		return cost, err
	}
	before := s.served.Load()
	time.Sleep(warmUp)
	cost.rate = float64(s.served.Load()-before) / warmUp.Seconds()
	time.Sleep(mathrand.N(time.Second)) // so that deaths fall in every part of a delay and of a heartbeat
	i := slices.IndexFunc(nodes, func(n node) bool {
		leads, answered := n.metrics()["troupe_leader"]
		return answered && (leads == 1) == leader
	})
	if i < 0 {
		return cost, errors.New("the cluster has no leader")
	}
	log, diedAt := s.log.Load(), time.Now()
	if err := nodes[i].Close(); err != nil {
		return cost, err
	}
	allAskedAt, err := log.await(clusterHosts, diedAt.Add(200*time.Millisecond)) // the site may still be reading the dead node's requests
	time.Sleep(warmUp)                                                           // the repeats are at the heads of the queues
	cost.pause = allAskedAt.Sub(diedAt)
	cost.gap, cost.repeats = log.figures()
	return cost, err
}

// falseFailovers crawls as fast as three nodes can, with a busy loop on every core beside them. No node dies.
func falseFailovers(ws *workspace) error {
	nodes, s, err := ws.watchedCluster()
	if err != nil {
		return err
	}
	before, end := s.served.Load(), time.Now().Add(ws.length)
	var loops sync.WaitGroup
	runtime.GOMAXPROCS(2 * runtime.NumCPU()) // so that the kernel, and not Go, shares the cores between the loops and the site
	for range runtime.NumCPU() {
		loops.Go(func() {
			for time.Now().Before(end) {
			}
		})
	}
	loops.Wait()
	runtime.SetDefaultGOMAXPROCS()
	gap, repeats := s.log.Load().figures()
	rate, logs := float64(s.served.Load()-before)/ws.length.Seconds(), killAll(nodes)
	// A failover that is over before a node logs it still shows as a gap, and a lapse as repeats.
	ws.say("%v at %.0f pages a second with %d busy cores: %d log lines on a dead node, %d on a lapsed permit; the longest gap is %.2f s; %d pages are repeated",
		ws.length, rate, runtime.NumCPU(), strings.Count(logs, "dead_runner"), strings.Count(logs, "it has no permit"), gap.Seconds(), repeats)
	return nil
}
