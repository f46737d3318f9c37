// Package loopback lays out sites and a cluster on this machine's loopback addresses,
// for the demo, the benchmarks and tests. It starts no node.
package loopback

import (
	"crypto/rand"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/troupe-crawler/troupe/internal/settings"
)

// PortsPerNode is how many ports in a row a cluster node listens on.
const PortsPerNode = 3

// Serve has server listen on enough hosts to give each of that many nodes work, since
// a host belongs to one node. It returns their URLs. Closing server stops them all.
func Serve(server *http.Server, nodes int) (urls []string, err error) {
	for _, host := range hosts(nodes) {
		var listener net.Listener
		listener, err = net.Listen("tcp", net.JoinHostPort(host, "0"))
		if err != nil {
			continue // macOS has only 127.0.0.1 of 127/8
		}
		go func() { _ = server.Serve(listener) }() // it ends when server is closed
		urls = append(urls, "http://"+net.JoinHostPort(host, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))+"/")
	}
	if len(urls) == 0 {
		return nil, fmt.Errorf("cannot serve a site on loopback: %w", err)
	}
	return urls, nil
}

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

// Cluster returns cfg for each node of a cluster, with a name, free ports and a folder
// under dir. It writes the cluster's secret into dir.
func Cluster(cfg settings.Config, dir string, nodes int) ([]settings.Config, error) {
	first, err := FreePorts(PortsPerNode * nodes)
	if err != nil {
		return nil, err
	}
	cfg.Workers.Count = 1
	cfg.Cluster.Size = nodes
	cfg.Cluster.Permit = max(cfg.Cluster.Permit, 3*time.Second) // the nodes compete for the same cores
	cfg.Cluster.SecretFile = filepath.Join(dir, "secret")
	for i := range nodes {
		cfg.Cluster.Join = append(cfg.Cluster.Join, fmt.Sprintf("127.0.0.1:%d", first+PortsPerNode*i))
	}
	var all []settings.Config
	for i, address := range cfg.Cluster.Join {
		cfg.Cluster.Name, cfg.Cluster.Listen = fmt.Sprintf("node-%d", i+1), address
		cfg.Crawl.Dir = filepath.Join(dir, cfg.Cluster.Name)
		all = append(all, cfg)
	}
	secret := make([]byte, 32)
	rand.Read(secret)
	return all, os.WriteFile(cfg.Cluster.SecretFile, fmt.Appendf(nil, "%x\n", secret), 0o600)
}

// FreePorts finds count ports in a row, below those that systems hand out by themselves.
func FreePorts(count int) (first int, err error) {
	for range 50 {
		first = 10100 + mathrand.IntN(8900) // browsers refuse port 10080
		if err = probe(first, count); err == nil {
			return first, nil
		}
	}
	return 0, fmt.Errorf("cannot find free ports on loopback: %w", err)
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
