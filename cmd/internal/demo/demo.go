// Package demo prepares `troupe demo`: a small site on loopback, a fresh
// folder, and the settings of the nodes that crawl it. It starts no node itself.
package demo

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/troupe-crawler/troupe/internal/loopback"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// MaxNodes is the size of the largest demo cluster.
const MaxNodes = 5

// Demo is a running site and the settings of the nodes that are to crawl it.
type Demo struct {
	Dir    string
	Nodes  []settings.Config
	server *http.Server
}

// Start serves the site, and makes a new folder under parent for a crawl by that many nodes.
func Start(parent string, nodes int) (_ *Demo, err error) {
	d := &Demo{server: &http.Server{Handler: site(), ReadHeaderTimeout: 10 * time.Second}}
	defer func() {
		if err != nil {
			d.Close()
		}
	}()
	cfg := settings.Default()
	cfg.Politeness.Delay = 100 * time.Millisecond
	cfg.Extract.Markdown = true
	cfg.Crawl.Seeds, err = loopback.Serve(d.server, nodes)
	if err != nil {
		return nil, err
	}
	d.Dir, err = freshDir(parent)
	if err != nil {
		return nil, err
	}
	if nodes == 1 {
		cfg.Crawl.Dir = d.Dir
		d.Nodes = []settings.Config{cfg}
		return d, nil
	}
	d.Nodes, err = loopback.Cluster(cfg, d.Dir, nodes)
	if err != nil {
		return nil, err
	}
	for i := 1; i < nodes; i++ { // only the first node serves the status page and logs progress
		d.Nodes[i].Admin.Listen, d.Nodes[i].Log.Level = "", settings.LogWarn
	}
	return d, nil
}

// Close stops the site, and leaves the folder.
func (d *Demo) Close() { d.server.Close() }

func freshDir(parent string) (string, error) {
	dir := filepath.Join(parent, "troupe-demo")
	for n := 2; ; n++ {
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
		dir = filepath.Join(parent, fmt.Sprintf("troupe-demo-%d", n))
	}
}
