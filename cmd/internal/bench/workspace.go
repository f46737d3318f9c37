//go:build linux

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/troupe-crawler/troupe/internal/loopback"
)

// workspace is one measurement's scratch folder and processes.
type workspace struct {
	options
	name, dir string
	env       []string // added to every process's environment
	runs      int
	closers   []io.Closer
}

func newWorkspace(name string, o options) (ws *workspace, err error) {
	ws = &workspace{options: o, name: name}
	ws.troupe, err = filepath.Abs(o.troupe)
	if err == nil {
		ws.dir, err = os.MkdirTemp("", "troupe-bench-")
	}
	return ws, err
}

func (ws *workspace) close() error {
	for _, c := range ws.closers {
		_ = c.Close() // most have ended already
	}
	return os.RemoveAll(ws.dir)
}

func (ws *workspace) say(format string, args ...any) {
	fmt.Printf("%-8s %s\n", ws.name, fmt.Sprintf(format, args...))
}

func (ws *workspace) write(name, text string) (string, error) {
	path := filepath.Join(ws.dir, name)
	return path, os.WriteFile(path, []byte(text), 0o600)
}

// process is a child. Its figures are final once wait has returned.
type process struct {
	cmd    *exec.Cmd
	log    strings.Builder
	exited chan struct{}
	err    error

	cpu, wall time.Duration
	peakAnon  int64
}

func (ws *workspace) start(name string, args ...string) (*process, error) {
	p := &process{cmd: exec.Command(name, args...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stderr, p.cmd.Env = ws.dir, &p.log, append([]string{"HOME=" + ws.dir}, ws.env...) // no proxy variables
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	began := time.Now()
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	ws.closers = append(ws.closers, p)
	go func() {
		p.err = p.cmd.Wait()
		p.wall, p.cpu = time.Since(began), p.cmd.ProcessState.UserTime()+p.cmd.ProcessState.SystemTime()
		close(p.exited)
	}()
	return p, nil
}

func (p *process) Close() error {
	err := p.cmd.Process.Kill()
	<-p.exited
	return err
}

// running waits for a while, and reports whether the process is still there.
func (p *process) running(d time.Duration) bool {
	for end := time.Now().Add(d); time.Now().Before(end); {
		select {
		case <-p.exited:
			return false
		case <-time.After(50 * time.Millisecond):
			p.peakAnon = max(p.peakAnon, p.anon())
		}
	}
	return true
}

func (p *process) wait() error {
	if p.running(time.Hour) {
		return errors.New("it did not end")
	}
	if p.err != nil {
		return fmt.Errorf("%s: %w\n%s", p.cmd.Path, p.err, p.log.String())
	}
	return nil
}

func (p *process) stop() error { return errors.Join(p.cmd.Process.Signal(syscall.SIGTERM), p.wait()) }

func (p *process) proc(file string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.cmd.Process.Pid, file)) // empty once it has gone
	return string(text)
}

// anon is the process's own memory in bytes, without the page cache that Badger maps.
func (p *process) anon() (kb int64) {
	_, rest, _ := strings.Cut(p.proc("status"), "RssAnon:")
	_, _ = fmt.Sscan(rest, &kb)
	return kb << 10
}

// openFiles is 0 once the process has gone.
func (p *process) openFiles() int {
	open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.cmd.Process.Pid))
	return len(open)
}

// ioBytes is a counter of what the process has had the disk do, also through mapped files.
func (p *process) ioBytes(name string) (n int64) {
	_, rest, _ := strings.Cut(p.proc("io"), "\n"+name+":")
	_, _ = fmt.Sscan(rest, &n)
	return n
}

// spent is the processor time so far.
func (p *process) spent() (total time.Duration) {
	const tick = 10 * time.Millisecond
	if fields := strings.Fields(p.proc("stat")); len(fields) > 14 {
		for _, field := range fields[13:15] {
			ticks, _ := strconv.Atoi(field)
			total += time.Duration(ticks) * tick
		}
	}
	return total
}

// crawl is a troupe node's folder and file.
type crawl struct {
	workspace        *workspace
	dir, file, admin string
	seeds            string
}

func (ws *workspace) newCrawl(seeds []string) (c *crawl, err error) {
	port, err := loopback.FreePorts(1)
	if err != nil {
		return nil, err
	}
	ws.runs++
	name := fmt.Sprint("run-", ws.runs)
	c = &crawl{workspace: ws, dir: filepath.Join(ws.dir, name), file: name + ".toml", admin: fmt.Sprint("127.0.0.1:", port)}
	c.seeds, err = ws.write(name+".txt", strings.Join(seeds, "\n")+"\n")
	return c, err
}

// start runs it with no delay and JSONL only, unless the dotted keys say otherwise.
func (c *crawl) start(keys ...string) (*process, error) {
	keys = slices.Concat(keys, c.workspace.keys)
	for _, usual := range []string{`politeness.delay = "0s"`, `output.formats = ["jsonl"]`} {
		key, _, _ := strings.Cut(usual, " ")
		if !slices.ContainsFunc(keys, func(k string) bool { return strings.HasPrefix(k, key) }) {
			keys = append(keys, usual)
		}
	}
	text := fmt.Sprintf("crawl.seeds_file = %q\ncrawl.dir = %q\ncrawl.scope = \"host\"\npoliteness.latency_factor = 0.0\n"+
		"admin.listen = %q\nadmin.pprof = true\n%s\n", c.seeds, c.dir, c.admin, strings.Join(keys, "\n"))
	file, err := c.workspace.write(c.file, text)
	if err != nil {
		return nil, err
	}
	if c.workspace.profiles != "" {
		go c.profile()
	}
	return c.workspace.start(c.workspace.troupe, "run", "-c", file)
}

func (c *crawl) get(path string) (io.ReadCloser, error) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}
	answer, err := client.Get("http://" + c.admin + path)
	if err != nil {
		return nil, err
	}
	return answer.Body, nil
}

// profile keeps one for each second of the run.
func (c *crawl) profile() {
	time.Sleep(500 * time.Millisecond)
	for i := 0; ; i++ {
		body, err := c.get("/debug/pprof/profile?seconds=1")
		if err != nil {
			return
		}
		data, err := io.ReadAll(body)
		name := fmt.Sprintf("%s-%s-%d.prof", c.workspace.name, filepath.Base(c.dir), i)
		if errors.Join(err, body.Close()) != nil || !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) ||
			os.WriteFile(filepath.Join(c.workspace.profiles, name), data, 0o600) != nil {
			return
		}
	}
}

// metrics returns each series by its name and labels; none if the node does not answer.
func (c *crawl) metrics() map[string]float64 {
	values := map[string]float64{}
	body, err := c.get("/metrics")
	if err != nil {
		return values
	}
	defer body.Close()
	for lines := bufio.NewScanner(body); lines.Scan(); {
		name, value, _ := strings.Cut(lines.Text(), " ")
		values[name], _ = strconv.ParseFloat(value, 64)
	}
	return values
}

// stateSize is the room that the store takes on disk. Badger's files are sparse.
func (c *crawl) stateSize() (size int64) {
	_ = filepath.Walk(filepath.Join(c.dir, "state"), func(_ string, info fs.FileInfo, err error) error {
		if err == nil { // files come and go
			size += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	})
	return size
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func micros(d time.Duration, each int64) float64 { return float64(d.Microseconds()) / float64(each) }

func megabytes(n int64) float64 { return float64(n) / 1e6 }
