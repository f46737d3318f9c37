//go:build linux

// Bench measures a troupe binary against sites that it serves on loopback, and prints
// the figures of docs/performance.md. Name the measurements to make; by default it
// makes all but the long ones. Run it through `make bench`, on a quiet machine.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"
)

type measurement struct {
	name string
	long bool
	run  func(*workspace) error
}

// options are the flags that all measurements share.
type options struct {
	troupe, profiles string
	rounds           int
	length           time.Duration
	keys             []string // added to every config file
}

func main() {
	var o options
	flag.StringVar(&o.troupe, "troupe", "./troupe", "the binary to measure")
	flag.IntVar(&o.rounds, "rounds", 3, "runs of which a speed is the median")
	flag.DurationVar(&o.length, "length", 10*time.Minute, "how long steady, recrawl, busy and soak run")
	flag.StringVar(&o.profiles, "profiles", "", "a folder for processor profiles of each run")
	flag.Func("set", "a `line` for the config file of every run, such as 'cluster.permit = \"3s\"'; may be repeated", func(line string) error {
		o.keys = append(o.keys, line)
		return nil
	})
	millions := flag.Int64("millions", 5, "how many million URLs seen and seen-one-host queue")
	flag.Parse()
	all := []measurement{
		{"speed", false, speed}, {"real", false, realPages}, {"warc", false, warc}, {"archive", false, archive},
		{"audit", false, auditFolder}, {"seen", false, seenSet(500, *millions*1e6)},
		{"hosts", false, manyHosts}, {"cluster", false, replicated}, {"leaving", false, leavingLinks}, {"drain", true, drain},
		{"failover", false, failover}, {"busy", true, falseFailovers}, {"million", true, millionHosts},
		{"soak", true, soak}, {"steady", true, steadyNewPages}, {"recrawl", true, steadyRecrawl},
		{"seen-one-host", true, seenSet(1, *millions*1e6)},
	}
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(all, func(m measurement) bool { return m.name == name }) {
			fmt.Fprintf(os.Stderr, "bench: no measurement is called %q\n", name)
			os.Exit(2)
		}
	}
	for _, m := range all {
		if flag.NArg() == 0 && m.long || flag.NArg() > 0 && !slices.Contains(flag.Args(), m.name) {
			continue
		}
		ws, err := newWorkspace(m.name, o)
		if err == nil {
			err = errors.Join(m.run(ws), ws.close())
		}
		if errors.Is(err, errNoManuals) {
			ws.say("%v", err)
		} else if err != nil {
			fmt.Fprintf(os.Stderr, "bench: %s: %v\n", m.name, err)
			os.Exit(1)
		}
	}
}
