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

func main() {
	binary := flag.String("troupe", "./troupe", "the binary to measure")
	rounds := flag.Int("rounds", 3, "runs of which a speed is the median")
	soak := flag.Duration("soak", 10*time.Minute, "the length of soak, recrawl, busy and churn")
	profiles := flag.String("profiles", "", "a folder for processor profiles of each run")
	var keys []string
	flag.Func("set", "a `line` for the config file of every run, such as 'cluster.permit = \"3s\"'; may be repeated", func(line string) error {
		keys = append(keys, line)
		return nil
	})
	millions := flag.Int64("millions", 5, "how many million URLs seen and seen-one-host queue")
	flag.Parse()
	all := []measurement{
		{"speed", false, speed}, {"real", false, realPages}, {"warc", false, warc}, {"archive", false, archive},
		{"audit", false, auditFolder}, {"queue", false, queue},
		{"hosts", false, manyHosts}, {"cluster", false, replicated}, {"leaving", false, leavingLinks}, {"drain", true, drain},
		{"failover", false, failover}, {"busy", true, falseFailovers}, {"million", true, millionHosts},
		{"churn", true, churn}, {"soak", true, soakFresh}, {"recrawl", true, soakRecrawl},
		{"seen", true, seenSet(500, *millions*1e6)}, {"seen-one-host", true, seenSet(1, *millions*1e6)},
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
		ws, err := newWorkspace(m.name, *binary, *rounds, *soak, *profiles)
		if err == nil {
			ws.keys = keys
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
