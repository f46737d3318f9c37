// Package demo sets the stage for `troupe demo`: a small site on loopback, a fresh
// folder, and the settings of the nodes that crawl it. It starts no node itself.
package demo

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/troupe-crawler/troupe/internal/settings"
)

// MaxNodes is the size of the largest demo cluster.
const MaxNodes = 5

// Stage is a running site and the crawl that is planned for it.
type Stage struct {
	Dir    string
	Nodes  []settings.Config
	server *http.Server
}

// Start serves the site, and makes a new folder under parent for a crawl by that many nodes.
func Start(parent string, nodes int) (_ *Stage, err error) {
	s := &Stage{server: &http.Server{Handler: site(), ReadHeaderTimeout: 10 * time.Second}}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	cfg := settings.Default()
	cfg.Politeness.Delay = 100 * time.Millisecond
	cfg.Extract.Markdown = true
	if cfg.Crawl.Seeds, err = s.serve(hosts(nodes)); err != nil {
		return nil, err
	}
	if s.Dir, err = freshDir(parent); err != nil {
		return nil, err
	}
	if nodes == 1 {
		cfg.Crawl.Dir = s.Dir
		s.Nodes = []settings.Config{cfg}
		return s, nil
	}
	return s, s.planCluster(cfg, nodes)
}

// Close stops the site, and leaves the folder.
func (s *Stage) Close() { s.server.Close() }

// hosts names enough of them to give every node work, since a host belongs to one node.
func hosts(nodes int) []string {
	names := []string{"127.0.0.1"}
	if nodes > 1 {
		names = append(names, "localhost", "::1")
		for i := 2; len(names) < 6*nodes; i++ {
			names = append(names, fmt.Sprintf("127.0.0.%d", i))
		}
	}
	return names
}

// serve skips the addresses that this machine lacks: macOS has only 127.0.0.1 of 127/8.
func (s *Stage) serve(hosts []string) (seeds []string, err error) {
	for _, host := range hosts {
		var listener net.Listener
		if listener, err = net.Listen("tcp", net.JoinHostPort(host, "0")); err != nil {
			continue
		}
		go func() { _ = s.server.Serve(listener) }() // it ends with Close
		seeds = append(seeds, "http://"+net.JoinHostPort(host, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))+"/")
	}
	if len(seeds) == 0 {
		return nil, fmt.Errorf("cannot serve the demo's site: %w", err)
	}
	return seeds, nil
}

func freshDir(parent string) (string, error) {
	dir := filepath.Join(parent, "troupe-demo")
	for n := 2; ; n++ {
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
		dir = filepath.Join(parent, fmt.Sprintf("troupe-demo-%d", n))
	}
}

func (s *Stage) planCluster(cfg settings.Config, nodes int) error {
	const portsPerNode = 3
	first, err := freePorts(portsPerNode * nodes)
	if err != nil {
		return err
	}
	cfg.Workers.Count = 1
	cfg.Cluster.Size = nodes
	cfg.Cluster.SecretFile = filepath.Join(s.Dir, "secret")
	for i := range nodes {
		cfg.Cluster.Join = append(cfg.Cluster.Join, fmt.Sprintf("127.0.0.1:%d", first+portsPerNode*i))
	}
	for i, address := range cfg.Cluster.Join {
		cfg.Cluster.Name, cfg.Cluster.Listen = fmt.Sprintf("node-%d", i+1), address
		cfg.Crawl.Dir = filepath.Join(s.Dir, cfg.Cluster.Name)
		s.Nodes = append(s.Nodes, cfg)
		// The first node speaks for all.
		cfg.Admin.Listen, cfg.Log.Level = "", settings.LogWarn
	}
	secret := make([]byte, 32)
	rand.Read(secret)
	return os.WriteFile(cfg.Cluster.SecretFile, fmt.Appendf(nil, "%x\n", secret), 0o600)
}

// freePorts finds count ports in a row, below those that systems hand out by themselves.
func freePorts(count int) (first int, err error) {
	for range 50 {
		first = 10000 + mathrand.IntN(9000)
		if err = probe(first, count); err == nil {
			return first, nil
		}
	}
	return 0, fmt.Errorf("cannot find free ports for the demo's cluster: %w", err)
}

func probe(first, count int) error {
	for port := first; port < first+count; port++ {
		var socket io.Closer
		address := fmt.Sprintf("127.0.0.1:%d", port)
		socket, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		socket.Close()
		if socket, err = net.ListenPacket("udp", address); err != nil {
			return err
		}
		socket.Close()
	}
	return nil
}
