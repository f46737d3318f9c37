//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// archive is the cost of the default output on pages as real sites send them: gzipped, over TLS.
func archive(ws *workspace) error {
	m, err := ws.newManuals(ws.gzipped)
	if err != nil {
		return err
	}
	// They are measured apart, since wget takes ten times as long for one of Python's large pages.
	var seeds [2][]string
	for host, seed := range m.seeds["https"] {
		seeds[host%2] = append(seeds[host%2], seed)
	}
	if err := ws.versusWgetWARC("PostgreSQL's manual", m, seeds[1]); err != nil {
		return err
	}
	return ws.versusWgetWARC("Python's manual", m, seeds[0])
}

func (ws *workspace) versusWgetWARC(what string, m *manuals, seeds []string) error {
	trust := fmt.Sprintf("fetch.ca_file = %q", m.certificate)
	crawlers := []crawler{ws.troupeOn(seeds, trust), ws.troupeOn(seeds, trust, `output.formats = ["jsonl", "warc"]`)}
	if _, err := exec.LookPath("wget"); err == nil {
		crawlers = append(crawlers, ws.runWget("wget", seeds, "--warc-file=site", "--compression=gzip", "--no-warc-keep-log",
			"--ca-certificate="+m.certificate, "--no-hsts", ignoreRequisites))
	}
	costs, err := ws.compare(m.served, crawlers...)
	if err != nil {
		return err
	}
	plain, archived := costs[0].cpu, costs[1].cpu
	ws.say("%s, gzipped over https: %.0f µs of processor a page with WARC, %.0f without: %.2fx", what, archived, plain, archived/plain)
	if len(costs) == 2 {
		ws.say("wget is not installed")
	} else {
		ws.say("wget --warc-file: %.0f µs; Troupe has %.2fx its pages per processor-second", costs[2].cpu, costs[2].cpu/archived)
	}
	return nil
}

// gzipped copies a manual into the workspace with a .gz file for each file, which nginx sends to
// the clients that accept gzip. Compressing for each request would take a core from the crawlers.
func (ws *workspace) gzipped(root string) (string, error) {
	dir, err := os.MkdirTemp(ws.dir, "manual-")
	if err != nil {
		return "", err
	}
	return dir, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(root, path))
		if err != nil {
			return err
		}
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, err = w.Write(content)
		copied := filepath.Join(dir, path)
		return errors.Join(err, w.Close(), os.MkdirAll(filepath.Dir(copied), 0o700),
			os.WriteFile(copied, content, 0o600), os.WriteFile(copied+".gz", zipped.Bytes(), 0o600))
	})
}
