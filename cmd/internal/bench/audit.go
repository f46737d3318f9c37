//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	pythonManual = "/usr/share/doc/python3.11/html"
	auditBase    = "http://localhost/"
)

// auditFolder compares `troupe audit` with lychee on the Python manual: what each finds, and the processor time.
func auditFolder(ws *workspace) error {
	lychee, noLychee := exec.LookPath("lychee")
	if _, noManual := os.Stat(pythonManual); errors.Join(noLychee, noManual) != nil {
		ws.say("skipped: it needs lychee, and Debian's python3.11-doc")
		return nil
	}
	ours, theirs := filepath.Join(ws.dir, "troupe.json"), filepath.Join(ws.dir, "lychee.json")
	commands := []struct {
		args       []string
		faultsCode int
		seconds    []float64
	}{
		{args: []string{ws.troupe, "audit", pythonManual, "--offline", "--out", ours}, faultsCode: 3},
		// Given the folder, lychee would also read the manual's text sources, which Troupe does not search for links.
		{args: []string{lychee, "--offline", "--include-fragments", "--no-progress", "--root-dir", pythonManual,
			"--format", "json", "--output", theirs, pythonManual + "/**/*.html"}, faultsCode: 2},
	}
	for range ws.rounds {
		for i := range commands {
			c := &commands[i]
			p, err := ws.start(c.args[0], c.args[1:]...)
			if err != nil {
				return err
			}
			if err := p.wait(); err != nil {
				if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != c.faultsCode {
					return err
				}
			}
			c.seconds = append(c.seconds, p.cpu.Seconds())
		}
	}
	own, other := median(commands[0].seconds), median(commands[1].seconds)
	ws.say("the Python manual as a folder: troupe %.2f s, lychee %.2f s of processor time: %.1fx", own, other, other/own)
	return compareFaults(ws, ours, theirs)
}

// compareFaults fails if lychee's report has a fault that Troupe's lacks.
func compareFaults(ws *workspace, ourFile, theirFile string) error {
	var ours struct {
		Findings []struct {
			URL   string
			Fault bool
		}
	}
	var theirs struct {
		Errors map[string][]struct{ URL string } `json:"error_map"`
	}
	if err := errors.Join(readJSON(ourFile, &ours), readJSON(theirFile, &theirs)); err != nil {
		return err
	}
	faults := map[string]bool{}
	for _, finding := range ours.Findings {
		if finding.Fault {
			faults[finding.URL] = true
		}
	}
	shared, missed := map[string]bool{}, map[string]bool{}
	for _, links := range theirs.Errors {
		for _, link := range links {
			url := strings.Replace(link.URL, "file://"+pythonManual+"/", auditBase, 1)
			if file, _, _ := strings.Cut(url, "#"); faults[file] { // to Troupe, all links to a missing file are one fault
				url = file
			}
			if faults[url] {
				shared[url] = true
			} else {
				missed[url] = true
			}
		}
	}
	ws.say("faults: %d found by both, %d only by troupe, %d only by lychee", len(shared), len(faults)-len(shared), len(missed))
	switch {
	case len(missed) > 0:
		return fmt.Errorf("troupe does not find %s", strings.Join(slices.Sorted(maps.Keys(missed)), ", "))
	case len(shared) == 0 && len(faults) > 0:
		return errors.New("lychee's report has no fault in error_map; its format may have changed")
	}
	return nil
}

func readJSON[T any](path string, into *T) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
