//go:build linux

package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/troupe-crawler/troupe/internal/loopback"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/tally"
)

const (
	churnHosts  = 600
	churnDelay  = time.Second
	churnBucket = "s3://crawls/soak"
)

// period is what a cluster did from half a period before a node was lost until as long after.
type period struct {
	rate, megabytes, files float64 // the last two are the most that one node had
}

// churn has three nodes crawl an endless web into a bucket. In every five minutes one node is killed,
// wiped and replaced. A run of under half an hour has six shorter periods.
func churn(ws *workspace) error {
	length := min(5*time.Minute, ws.soak/6)
	rotateAfter := max(length/10, time.Second)
	if err := ws.startStore(); err != nil {
		return err
	}
	s, err := ws.newSite(churnHosts, 1<<40, 8, 6000)
	if err != nil {
		return err
	}
	log := newRequestLog(churnDelay)
	s.log.Store(log)
	// The seen set's budget is so small that it is used up in the first minutes, as it would be in a crawl of a month.
	nodes, err := ws.startCluster(s, fmt.Sprintf("politeness.delay = %q", churnDelay), `output.formats = ["jsonl", "warc"]`, `limits.seen_memory = "4MB"`,
		fmt.Sprintf("output.upload = %q\noutput.keep_uploaded = false\noutput.rotate_after = %q", churnBucket, rotateAfter))
	if err == nil {
		err = log.await(churnHosts, time.Time{})
	}
	var periods []period
	for i := 0; err == nil && i < int(ws.soak/length); i++ {
		var p period
		before, began := s.served.Load(), time.Now()
		err = p.watch(nodes, began.Add(length/2))
		if err == nil {
			err = ws.replace(nodes, i%len(nodes))
		}
		if err == nil {
			err = p.watch(nodes, time.Now().Add(length/2))
		}
		p.rate = float64(s.served.Load()-before) / time.Since(began).Seconds()
		periods = append(periods, p)
		ws.say("%v: %.0f pages a second; at most %.0f MB and %.0f open files on a node; %.0f MB of state on one",
			length*time.Duration(i+1), p.rate, p.megabytes, p.files, megabytes(nodes[(i+1)%len(nodes)].stateSize()))
	}
	if err == nil {
		err = awaitRefetch(nodes[len(periods)%len(nodes)], log, rotateAfter) // not the node that was replaced last
	}
	if err == nil {
		err = ws.tell(nodes[0], "stop")
	}
	for _, n := range nodes {
		if err == nil {
			err = n.wait()
		}
	}
	if err == nil {
		err = errors.Join(ws.checkBucket(log), checkLevel(periods))
	}
	if err != nil {
		return fmt.Errorf("%w\nThe nodes' logs:\n%s", err, killAll(nodes))
	}
	return nil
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

// watch notes the nodes' memory and open files until a moment.
func (p *period) watch(nodes []node, until time.Time) error {
	for time.Now().Before(until) {
		for i, n := range nodes {
			if !n.running(100 * time.Millisecond) {
				return fmt.Errorf("n%d has ended", i+1)
			}
			open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", n.cmd.Process.Pid)) // the next turn notices a node that has gone
			p.megabytes, p.files = max(p.megabytes, megabytes(n.anon())), max(p.files, float64(len(open)))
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
	for range (rotateAfter + uploadTime) / churnDelay {
		if err := log.await(churnHosts, time.Now()); err != nil {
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

// checkBucket exports the bucket, and compares that with what the web saw.
func (ws *workspace) checkBucket(log *requestLog) error {
	missing, early := log.pages()
	_, repeats := log.figures()
	served := len(missing)
	export := exec.Command(ws.troupe, "export", churnBucket)
	export.Dir, export.Env, export.Stderr = ws.dir, ws.env, os.Stderr
	out, err := export.StdoutPipe()
	if err := cmp.Or(err, export.Start()); err != nil {
		return err
	}
	success := regexp.MustCompile(`^\{"url":"http://([\d.]+):\d+/p/(\d+)\.html","status":200,`)
	lines := bufio.NewScanner(out)
	for lines.Scan() {
		if m := success.FindStringSubmatch(lines.Text()); m != nil {
			page, _ := strconv.Atoi(m[2]) // the pattern allows only digits
			delete(missing, loggedPage{[4]byte(net.ParseIP(m[1]).To4()), page})
		}
	}
	if err := errors.Join(lines.Err(), export.Wait()); err != nil {
		return fmt.Errorf("exporting the bucket: %w", err)
	}
	ws.say("%d pages were served, and %d of them are not in the bucket; %d requests were repeats, and %d came early", served, len(missing), repeats, early)
	if len(missing) > 0 || early > 0 {
		return errors.New("the crawl lost pages, or was not polite")
	}
	return nil
}

// checkLevel compares the last third of the periods with the first.
func checkLevel(periods []period) (err error) {
	const allowed = 1.25
	third := len(periods) / 3
	for _, figure := range []struct {
		name string
		of   func(period) float64
	}{
		{"memory", func(p period) float64 { return p.megabytes }},
		{"the number of open files", func(p period) float64 { return p.files }},
		{"the time for a page", func(p period) float64 { return 1 / p.rate }},
	} {
		worst := func(some []period) float64 {
			return figure.of(slices.MaxFunc(some, func(a, b period) int { return cmp.Compare(figure.of(a), figure.of(b)) }))
		}
		if growth := worst(periods[len(periods)-third:]) / worst(periods[:third]); growth > allowed {
			err = errors.Join(err, fmt.Errorf("%s has grown %.2f times", figure.name, growth))
		}
	}
	return err
}
