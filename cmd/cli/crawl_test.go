package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/internal/admin"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
)

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

// site serves three pages in a row, and counts the requests.
func site(t *testing.T) (url string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		next, found := map[string]string{"/": "/a", "/a": "/b", "/b": "/"}[r.URL.Path]
		if !found {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, "<!DOCTYPE html><title>Page \x1b[2J%s</title><a href=%q>next</a>", r.URL.Path, next)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/", requests
}

func outcomes(t *testing.T, args ...string) []model.Outcome {
	t.Helper()
	text, _ := troupe(t, exitOK, append([]string{"export"}, args...)...)
	var all []model.Outcome
	for line := range strings.Lines(text) {
		var outcome model.Outcome
		if err := json.Unmarshal([]byte(line), &outcome); err != nil {
			t.Fatal(err)
		}
		all = append(all, outcome)
	}
	return all
}

func TestDemoAndTheCommandsThatItSuggests(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("troupe-demo", 0o700); err != nil {
		t.Fatal(err)
	}
	_, log := troupe(t, exitOK, "demo")
	mentions(t, log, "Finished in", "18 succeeded, 1 redirected, 1 missing", "1 URL that robots.txt forbids", "1 link out of scope", "troupe-demo-2")
	next := regexp.MustCompile(`(?m)^  troupe (.*)`).FindAllStringSubmatch(log, -1)
	if len(next) != 3 {
		t.Fatalf("it suggests %v", next)
	}
	report, _ := troupe(t, exitFaults, strings.Fields(next[0][1])...)
	mentions(t, report, "the-lost-play")
	troupe(t, exitOK, strings.Fields(next[1][1])...)
	if pages, _ := filepath.Glob("troupe-demo-2/pages/*/plays/*.md"); len(pages) < 8 {
		t.Errorf("the export has %v", pages)
	}
	why, _ := troupe(t, exitOK, strings.Fields(next[2][1])...)
	mentions(t, why, "robots.txt")

	troupe(t, exitFaults, "report", "--dir", "troupe-demo-2", "--out", "audit.html")
	page, _ := os.ReadFile("audit.html")
	mentions(t, string(page), "<html", "the-lost-play")

	own, _ := filepath.Glob("troupe-demo-2/output/*.jsonl")
	_, log = troupe(t, exitFailed, "report", "troupe-demo-2", "--out", own[0])
	if mentions(t, log, "is being read"); len(outcomes(t, "troupe-demo-2")) != 21 {
		t.Error("the report has replaced the crawl's output")
	}
}

func TestRunResumesAndAnswersWhenStopped(t *testing.T) {
	t.Chdir(t.TempDir())
	url, requests := site(t)
	run := []string{"run", url, "--delay", "0s", "--admin", ""}
	_, log := troupe(t, exitOK, append(run, "--max-pages", "2")...)
	mentions(t, log, "Stopped after", "2 succeeded", "1 URL queued for the next run", filepath.Join("crawl", "output"))
	why, _ := troupe(t, exitOK, "why", url+"b")
	mentions(t, why, "queued")
	_, log = troupe(t, exitFailed, "pause")
	mentions(t, log, "not running")

	_, log = troupe(t, exitOK, append(run, "--log-format", "json")...)
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a line of the JSON log is %q", line)
		}
	}
	mentions(t, log, `"msg":"summary"`, `"done":3`)
	if got := outcomes(t); len(got) != 3 || requests.Load() != 4 {
		t.Errorf("%d requests gave %+v", requests.Load(), got)
	}
	status, _ := troupe(t, exitOK, "status")
	mentions(t, status, "3 URLs done")
	host, _ := troupe(t, exitOK, "host", url)
	mentions(t, host, "127.0.0.1", "3 done")
	retried, _ := troupe(t, exitOK, "retry")
	mentions(t, retried, "Queued 0 URLs")
	_, log = troupe(t, exitOK, "run", "--admin", "")
	mentions(t, log, "keys=politeness.delay\n")
	if _, log = troupe(t, exitOK, "run", "--admin", ""); strings.Contains(log, "differ") {
		t.Errorf("a run with the same settings logs:\n%s", log)
	}
	other, _ := site(t)
	if _, log = troupe(t, exitUsage, "run", other, "--admin", ""); strings.Contains(log, "Outcomes") {
		t.Errorf("a refused run has a summary:\n%s", log)
	}
}

func TestTryStoresNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	url, _ := site(t)
	text, _ := troupe(t, exitOK, "try", url)
	mentions(t, text, url+"a")
	if entries, _ := os.ReadDir("."); len(entries) > 0 || strings.Contains(text, "\x1b") {
		t.Errorf("it left %v, and printed %q", entries, text)
	}
}

// child starts a troupe process whose log is the file "log".
func child(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	log, err := os.Create("log")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env, command.Stderr = append(os.Environ(), childVariable+"=1"), log
	if _, err := command.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	return command
}

func logged() string {
	text, _ := os.ReadFile("log")
	return string(text)
}

func exits(t *testing.T, command *exec.Cmd, code int) {
	t.Helper()
	if err := command.Wait(); command.ProcessState.ExitCode() != code {
		t.Fatalf("it ends with %v, want %d:\n%s", err, code, logged())
	}
}

func send(t *testing.T, command *exec.Cmd, signal os.Signal) {
	t.Helper()
	if err := command.Process.Signal(signal); err != nil {
		t.Skip("this system cannot send the signal:", err)
	}
}

func TestSteeringADaemon(t *testing.T) {
	t.Chdir(t.TempDir())
	url, _ := site(t)
	daemon := child(t, "run", "--daemon", "--delay", "0s", "--admin", "127.0.0.1:0")
	var control api.Control
	until(t, "the admin server", func() bool {
		control, _ = admin.Find(config.Default())
		return control != nil
	})
	troupe(t, exitOK, "pause")
	save(t, "tasks.jsonl", fmt.Sprintf(`{"id": "t/1", "method": "POST", "url": %q}`, url+"a"))
	if ids, _ := troupe(t, exitOK, "add", url, "--tasks", "tasks.jsonl"); ids != "t/1\n" {
		t.Errorf("add prints %q", ids)
	}
	status, _ := troupe(t, exitOK, "status", "--json")
	mentions(t, status, `"state": "paused"`, `"done": 0`)
	host, _ := troupe(t, exitOK, "host", "127.0.0.1", "--block", "--delay", "1h")
	mentions(t, host, "blocked", "1h")
	troupe(t, exitOK, "host", "127.0.0.1", "--unblock", "--delay", "default")
	troupe(t, exitOK, "resume")
	until(t, "the pages and the task", func() bool {
		s, err := control.Status(t.Context())
		return err == nil && s.Tasks.Done == 1 && s.Outcomes.Success == 4
	})
	task, _ := troupe(t, exitOK, "task", "t/1")
	mentions(t, task, "done", "status 200")
	troupe(t, exitFailed, "task", "unknown")
	troupe(t, exitOK, "stop")
	exits(t, daemon, exitOK)
}

func TestASignalDrains(t *testing.T) {
	t.Chdir(t.TempDir())
	url, requests := site(t)
	run := child(t, "run", url, "--delay", "1h", "--admin", "")
	until(t, "a request", func() bool { return requests.Load() > 0 })
	for _, command := range []string{"status", "stop"} {
		_, log := troupe(t, exitFailed, command)
		mentions(t, log, "has no admin server")
	}
	send(t, run, syscall.SIGTERM)
	exits(t, run, exitOK)
	mentions(t, logged(), "Stopped after", "queued for the next run")
}

func TestAnAuditLeavesNoFolderAfterAHangUp(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) {
		t.Skip("the tests run under nohup")
	}
	t.Chdir(t.TempDir())
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	url, requests := site(t)
	run := child(t, "audit", url, "--delay", "1h", "--offline")
	until(t, "a request", func() bool { return requests.Load() > 0 })
	send(t, run, syscall.SIGHUP)
	exits(t, run, exitFailed)
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("the audit left %v", left)
	}
}

func TestASecondSignalQuitsAtOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, usualFile, "") // the warning about it shows that signals are handled by now
	// It cannot drain while it waits for seeds that never come.
	run := child(t, "run", "--seeds-file", "-", "--admin", "")
	until(t, "the warning", func() bool { return strings.Contains(logged(), "troupe.toml is not used") })
	send(t, run, os.Interrupt)
	until(t, "the notice", func() bool { return strings.Contains(logged(), "a second Ctrl-C") })
	send(t, run, os.Interrupt)
	exits(t, run, exitFailed)
}

func TestDemoClusterGivesEveryNodeWork(t *testing.T) {
	t.Chdir(t.TempDir())
	_, log := troupe(t, exitOK, "demo", "--nodes", "3")
	if !regexp.MustCompile(`Requests( +[1-9]\d* by node-\d,?){3}\n`).MatchString(log) {
		t.Errorf("the summary lacks a node's share:\n%s", log)
	}
	dirs, _ := filepath.Glob("troupe-demo/node-*")
	byNode := map[string]int{}
	for _, outcome := range outcomes(t, append(dirs, "--all")...) {
		byNode[outcome.Node]++
	}
	for node, lines := range byNode {
		if lines%21 != 0 {
			t.Errorf("%s wrote %d lines, and each site has 21", node, lines)
		}
	}
	if len(byNode) != 3 {
		t.Errorf("the lines by node are %v", byNode)
	}
}
