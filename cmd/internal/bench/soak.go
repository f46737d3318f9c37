//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/loopback"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/tally"
)

const (
	soakHosts  = 600
	soakDelay  = time.Second
	soakBucket = "s3://crawls/soak"
)

// period is what a cluster did from half a period before a node was lost until as long after.
type period struct {
	rate, megabytes, files float64 // the last two are the most that one node had
}

// soak has three nodes crawl an endless web into a bucket. In every five minutes one node is killed,
// wiped and replaced. A run of under half an hour has six shorter periods.
func soak(ws *workspace) error {
	periodLength := min(5*time.Minute, ws.length/6)
	rotateAfter := max(periodLength/10, time.Second)
	if err := ws.startStore(); err != nil {
		return err
	}
	s, err := ws.newSite(soakHosts, 1<<40, 8, 6000)
	if err != nil {
		return err
	}
	s.log.Store(newRequestLog(soakDelay))
	// The seen set's budget is so small that it is used up in the first minutes, as it would be in a crawl of a month.
	nodes, err := ws.startCluster(s, fmt.Sprintf("politeness.delay = %q", soakDelay), `output.formats = ["jsonl", "warc"]`, `limits.seen_memory = "4MB"`,
		fmt.Sprintf("output.upload = %q\noutput.keep_uploaded = false\noutput.rotate_after = %q", soakBucket, rotateAfter))
	if err != nil {
		return err
	}
	if err := ws.runSoak(nodes, s, periodLength, rotateAfter); err != nil {
		return fmt.Errorf("%w\nThe nodes' logs:\n%s", err, killAll(nodes))
	}
	return nil
}

func (ws *workspace) runSoak(nodes []node, s *site, periodLength, rotateAfter time.Duration) error {
	log := s.log.Load()
	if _, err := log.await(soakHosts, time.Time{}); err != nil {
		return err
	}
	periods := make([]period, ws.length/periodLength)
	for i := range periods {
		p := &periods[i]
		before, began := s.served.Load(), time.Now()
		if err := p.watch(nodes, periodLength/2); err != nil {
			return err
		}
		if err := ws.replace(nodes, i%len(nodes)); err != nil {
			return err
		}
		if err := p.watch(nodes, periodLength/2); err != nil {
			return err
		}
		p.rate = float64(s.served.Load()-before) / time.Since(began).Seconds()
		ws.say("%v: %.0f pages a second; at most %.0f MB and %.0f open files on a node; %.0f MB of state on one",
			periodLength*time.Duration(i+1), p.rate, p.megabytes, p.files, megabytes(nodes[(i+1)%len(nodes)].stateSize()))
	}
	oldest := nodes[len(periods)%len(nodes)]
	if err := awaitRefetch(oldest, log, rotateAfter); err != nil {
		return err
	}
	if err := ws.tell(oldest, "stop"); err != nil {
		return err
	}
	for _, n := range nodes {
		if err := n.wait(); err != nil {
			return err
		}
	}
	return errors.Join(ws.checkPages(log), ws.verifyBucket(), checkLevel(periods))
}

// startStore runs versitygw on loopback, and leads every later process to it.
func (ws *workspace) startStore() error {
	const access, secret = "soak", "loopback-only"
	port, err := loopback.FreePorts(1)
	if err := errors.Join(err, os.MkdirAll(filepath.Join(ws.dir, "objects", "crawls"), 0o700)); err != nil {
		return err
	}
	listen := fmt.Sprint("127.0.0.1:", port)
	store, err := ws.start("versitygw", "--access", access, "--secret", secret, "--port", listen, "--quiet", "posix", filepath.Join(ws.dir, "objects"))
	if err != nil {
		return err
	}
	ws.env = []string{"AWS_ENDPOINT_URL=http://" + listen, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=" + access, "AWS_SECRET_ACCESS_KEY=" + secret}
	for start := time.Now(); store.running(100*time.Millisecond) && time.Since(start) < time.Minute; {
		if conn, err := net.Dial("tcp", listen); err == nil {
			return conn.Close()
		}
	}
	return errors.Join(errors.New("versitygw does not listen"), store.stop())
}

// watch notes the nodes' memory and open files for a while.
func (p *period) watch(nodes []node, length time.Duration) error {
	for began := time.Now(); time.Since(began) < length; {
		for i, n := range nodes {
			if !n.running(100 * time.Millisecond) {
				return fmt.Errorf("n%d has ended", i+1)
			}
			p.megabytes, p.files = max(p.megabytes, megabytes(n.anon())), max(p.files, float64(n.openFiles()))
		}
	}
	return nil
}

// replace kills a node, deletes its folder, has the cluster forget it, and starts another in its place.
func (ws *workspace) replace(nodes []node, i int) (err error) {
	lost := &nodes[i]
	if err := awaitCopies(nodes); err != nil {
		return err
	}
	if err := errors.Join(lost.Close(), os.RemoveAll(lost.dir)); err != nil {
		return err
	}
	// A node can be forgotten only once the cluster has noticed its death.
	for start := time.Now(); ; time.Sleep(time.Second) {
		err = ws.tell(nodes[(i+1)%len(nodes)], "forget", fmt.Sprint("n", i+1))
		if err == nil {
			break
		} else if time.Since(start) > time.Minute {
			return err
		}
	}
	replacement, err := ws.start(ws.troupe, lost.cmd.Args[1:]...)
	if err == nil {
		lost.process = replacement
	}
	return err
}

// awaitCopies waits until every partition has a follower. Before that, a lost disk may hold a partition's only copy.
func awaitCopies(nodes []node) error {
	for start := time.Now(); time.Since(start) < 5*time.Minute; time.Sleep(time.Second) {
		var followed float64
		for _, n := range nodes {
			followed += n.metrics()[`troupe_partitions{as="follower"}`]
		}
		if followed == model.Partitions {
			return nil
		}
	}
	return errors.New("some partitions have had no follower for five minutes")
}

// awaitRefetch waits until what the lost nodes had not uploaded is queued again, and the hosts have had the time to serve it.
func awaitRefetch(n node, log *requestLog, rotateAfter time.Duration) error {
	isLostAndPending := func(w tally.Writer) bool { return w.Folder != tally.Present && w.Pending }
	for start := time.Now(); ; time.Sleep(time.Second) {
		tallies, err := tally.Load([]string{filepath.Join(n.dir, "output")})
		if err != nil {
			return err
		}
		if len(tallies) > 0 && tallies[0].At.After(start) && !slices.ContainsFunc(tallies[0].Writers, isLostAndPending) {
			break
		}
		if time.Since(start) > 5*time.Minute {
			return errors.New("what a lost node had not uploaded is not queued again after five minutes")
		}
	}
	// Those pages go first. A host has at most one for each delay that passed before a file was sealed and uploaded.
	const uploadTime = 15 * time.Second
	for range (rotateAfter + uploadTime) / soakDelay {
		if _, err := log.await(soakHosts, time.Now()); err != nil {
			return err
		}
	}
	return nil
}

// tell gives a node a command.
func (ws *workspace) tell(n node, args ...string) error {
	p, err := ws.start(ws.troupe, append(args, "--dir", n.dir)...)
	if err != nil {
		return err
	}
	return p.wait()
}
