//go:build linux

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
)

// checkPages exports the bucket, and compares that with what the web saw.
func (ws *workspace) checkPages(log *requestLog) error {
	missing, early := log.pages()
	_, repeats := log.figures()
	served := len(missing)
	export := exec.Command(ws.troupe, "export", soakBucket)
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

// verifyBucket has troupe check every file and WARC record in the bucket.
func (ws *workspace) verifyBucket() error {
	verify := exec.Command(ws.troupe, "verify", soakBucket)
	verify.Dir, verify.Env = ws.dir, ws.env
	said, err := verify.CombinedOutput()
	ws.say("%s", bytes.TrimSpace(said))
	if err != nil {
		return fmt.Errorf("verifying the bucket: %w", err)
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
