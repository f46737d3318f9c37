package clustertest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/troupe-crawler/troupe/internal/admin"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
)

// node is a folder, and the process that last ran in it.
type node struct {
	lab        *lab
	name       string
	address    netip.Addr
	keys       map[string]any // over the lab's
	standalone bool           // it has no [cluster] table
	program    string         // if not the usual one
	process    *exec.Cmd
	exited     chan struct{}
}

func (l *lab) newNode() *node {
	n := &node{lab: l, name: fmt.Sprintf("n%d", len(l.nodes)+1), address: l.subnet, keys: map[string]any{}}
	l.nodes = append(l.nodes, n)
	for range l.nodes {
		n.address = n.address.Next()
	}
	l.Cleanup(func() {
		if n.process != nil {
			<-n.exited
			if l.Failed() {
				l.Logf("the log of %s:\n%s", n.name, n.log())
			}
		}
	})
	return n
}

func (n *node) gossip() string            { return netip.AddrPortFrom(n.address, gossipPort).String() }
func (n *node) path(ending string) string { return filepath.Join(n.lab.dir, n.name+ending) }

// inline is a value in TOML, for those that are written differently in JSON.
type inline string

// prepare writes the node's file, and returns the command that runs it.
func (n *node) prepare() *exec.Cmd {
	var file bytes.Buffer
	written := map[string]bool{}
	for _, keys := range []map[string]any{n.keys, n.lab.keys, {"crawl.dir": n.name, "cluster.name": n.name, "cluster.listen": n.gossip()}} {
		for key, value := range keys {
			if !written[key] && (!n.standalone || !strings.HasPrefix(key, "cluster.")) {
				text, err := json.Marshal(value)
				must(n.lab.T, err)
				if raw, ok := value.(inline); ok {
					text = []byte(raw)
				}
				fmt.Fprintf(&file, "%s = %s\n", key, text)
			}
			written[key] = true
		}
	}
	must(n.lab.T, os.WriteFile(n.path(".toml"), file.Bytes(), 0o600))
	command := n.lab.command("run", "-c", n.path(".toml"))
	command.Path = cmp.Or(n.program, command.Path)
	return command
}

func (n *node) launch(command *exec.Cmd) {
	log, err := os.OpenFile(n.path(".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(n.lab.T, err)
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	must(n.lab.T, command.Start())
	exited := make(chan struct{})
	n.process, n.exited = command, exited
	go func() {
		_ = command.Wait()
		close(exited)
	}()
}

func start(nodes ...*node) {
	for _, n := range nodes {
		n.launch(n.prepare())
	}
}

func (n *node) running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return true
	}
}

// awaitExit waits for nodes to exit with 0.
func awaitExit(nodes ...*node) {
	for _, n := range nodes {
		n.lab.Helper()
		n.lab.until(n.name+" exits", func() bool { return !n.running() })
		if !n.process.ProcessState.Success() {
			n.lab.Fatalf("%s: %v", n.name, n.process.ProcessState)
		}
	}
}

func terminate(nodes ...*node) {
	nodes[0].lab.Helper()
	for _, n := range nodes {
		must(n.lab.T, n.process.Process.Signal(syscall.SIGTERM))
	}
	awaitExit(nodes...)
}

func kill(nodes ...*node) {
	for _, n := range nodes {
		must(n.lab.T, n.process.Process.Kill())
	}
	for _, n := range nodes {
		<-n.exited
	}
}

// destroy kills nodes and takes their disks.
func destroy(nodes ...*node) {
	kill(nodes...)
	for _, n := range nodes {
		must(n.lab.T, os.RemoveAll(n.path("")))
	}
}

func (n *node) log() string {
	text, _ := os.ReadFile(n.path(".log"))
	return string(text)
}

func (n *node) awaitLog(text string) {
	n.lab.Helper()
	n.lab.until(n.name+" logs "+text, func() bool { return strings.Contains(n.log(), text) })
}

// troupe gives a command through this node.
func (n *node) troupe(args ...string) string {
	n.lab.Helper()
	return n.lab.troupe(append(args, "-c", n.path(".toml"))...)
}

func (n *node) control() (api.Control, error) {
	return admin.Find(settings.Config{Crawl: settings.Crawl{Dir: n.path("")}})
}

// awaitStatus waits for a status from this node, and returns it.
func (n *node) awaitStatus(what string, done func(status.Status) bool) (status status.Status) {
	n.lab.Helper()
	n.lab.until(n.name+" sees "+what, func() bool {
		control, err := n.control()
		if err == nil {
			ctx, cancel := context.WithTimeout(n.lab.Context(), waitLimit)
			defer cancel()
			status, err = control.Status(ctx)
		}
		return err == nil && done(status)
	})
	return status
}

func (n *node) awaitNote(text string) status.Status {
	n.lab.Helper()
	return n.awaitStatus("the note "+text, func(s status.Status) bool { return strings.Contains(strings.Join(s.Notes, "\n"), text) })
}

func (n *node) host(origin string) (info status.HostInfo) {
	n.lab.Helper()
	must(n.lab.T, json.Unmarshal([]byte(n.troupe("host", hostOf(origin), "--json")), &info))
	return info
}

func hostOf(origin string) string {
	name, _, _ := net.SplitHostPort(strings.TrimPrefix(origin, "http://"))
	return name
}
