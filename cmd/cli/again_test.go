package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/internal/lastrun"
)

// settingsOf returns the settings of a run, and records its command as the run would.
func settingsOf(t *testing.T, args ...string) config.Config {
	t.Helper()
	command := new(cobra.Command)
	flags := newRunFlags(command)
	if err := command.ParseFlags(args); err != nil {
		t.Fatal(err)
	}
	cfg, err := new(app).runSettings(flags, command.Flags().Args())
	if err != nil {
		t.Fatal(err)
	}
	record, err := flags.record(command.Flags().Args())
	if err == nil {
		err = os.MkdirAll(filepath.Join(cfg.Crawl.Dir, "state"), 0o700)
	}
	if err == nil {
		_, err = lastrun.SaveCommand(cfg.Crawl.Dir, record)
	}
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestContinuePutsNewFlagsOnTopOfTheLastRun(t *testing.T) {
	home := t.TempDir()
	t.Chdir(home)
	save(t, "c.toml", `fetch.proxies = ["http://me:hunter2@proxy.invalid:3128"]`)
	t.Setenv(passwordVariable, "hunter2")
	want := settingsOf(t, strings.Fields("a.invalid -c c.toml --dir d --delay 1.5s --exclude a,b --format warc --user ann --cookies jar.txt "+
		"--set crawl.max_depth=3 --set fetch.ca_file=ca.pem --max-duration 0s --max-pages 5")...)
	if recorded, _ := os.ReadFile("d/state/command.json"); strings.Contains(string(recorded), "hunter2") {
		t.Errorf("a secret is recorded in %s", recorded)
	}

	t.Chdir(t.TempDir())
	want.Crawl.Dir = filepath.Join(home, "d")
	want.Fetch.CookiesFile, want.Fetch.CAFile = filepath.Join(home, "jar.txt"), filepath.Join(home, "ca.pem")
	expect := func(flags string) {
		t.Helper()
		if got := settingsOf(t, append(strings.Fields(flags), "--continue", "--dir", want.Crawl.Dir)...); !reflect.DeepEqual(got, want) {
			t.Errorf("--continue %s gives\n%+v, want\n%+v", flags, got, want)
		}
	}
	expect("")
	want.Crawl.Exclude, want.Crawl.MaxDepth, want.Politeness.Delay, want.Hosts[0].Concurrency = []string{"a,b", "c"}, 4, time.Minute, 2
	expect("--exclude c --max-depth 4 --set politeness.delay=1m --concurrency 2")
	expect("")
	want.Crawl.Exclude = nil
	expect("--set crawl.exclude=[]")
}

func TestContinueRemembersTheVariablesOfANode(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("TROUPE_NAME", "n1")
	t.Setenv("TROUPE_JOIN", "a:1,b:2")
	t.Setenv("TROUPE_LISTEN", "127.0.0.1:1")
	first := settingsOf(t, "--secret-file", filepath.Join(t.TempDir(), "s"), "--listen", "127.0.0.1:2")
	t.Setenv("TROUPE_NAME", "")
	if got := settingsOf(t, "--continue"); !reflect.DeepEqual(got.Cluster, first.Cluster) {
		t.Errorf("got %+v, want %+v", got.Cluster, first.Cluster)
	}
}

func TestHostFlagsKeepTheFilesTablesAndSpareOtherHosts(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "seeds.txt", "http://b.test/\n")
	save(t, "c.toml", `host = [
{match = "b.test:81", token = "env:T"},
{match = "*.a.test", max_pages = 9, headers = {x-one = "file", X-Two = "file"}},
]`)
	got := settingsOf(t, "www.a.test", "-c", "c.toml", "--seeds-file", "seeds.txt", "--ignore-robots", "--header", "X-One: a: b")
	flag := map[string]string{"X-One": "a: b"}
	want := []config.Host{
		{Match: "b.test:81", Token: "env:T", IgnoreRobots: true, Headers: flag},
		{Match: "b.test", IgnoreRobots: true, Headers: flag},
		{Match: "www.a.test", MaxPages: 9, IgnoreRobots: true, Headers: map[string]string{"X-One": "a: b", "X-Two": "file"}},
		{Match: "*.a.test", MaxPages: 9, Headers: map[string]string{"x-one": "file", "X-Two": "file"}},
	}
	if err := config.Check(got); err != nil || !reflect.DeepEqual(got.Hosts, want) {
		t.Errorf("got  %+v, %v\nwant %+v", got.Hosts, err, want)
	}
}

func TestContinueAfterAKillSendsTheSameCredentials(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv(passwordVariable, "first")
	logins := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		logins <- fmt.Sprint(r.URL.Path, " ", user, " ", password, " ", r.Header.Get("X-Job"))
		if password == "first" {
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	process := child(t, "run", server.URL, "--user", "ann", "--header", "X-Job: 7", "--ignore-robots", "--delay", "0s", "--admin", "")
	first := <-logins
	_, _ = process.Process.Kill(), process.Wait()
	t.Setenv(passwordVariable, "second")
	troupe(t, exitOK, "run", "--continue")
	if second := <-logins; first != "/ ann first 7" || second != "/ ann second 7" {
		t.Errorf("the site got %q and %q", first, second)
	}
}

func TestFreshMovesTheOldCrawlAside(t *testing.T) {
	t.Chdir(t.TempDir())
	url, requests := site(t)
	troupe(t, exitOK, "run", url, "--delay", "0s", "--admin", "", "--max-pages", "1")
	troupe(t, exitUsage, "run", "--fresh")
	troupe(t, exitUsage, "run", "--fresh", "--continue", "--seeds-file", "gone.txt")
	// A crash has interrupted the move between its two renames.
	if err := os.Mkdir("crawl/old-1.moving", 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename("crawl/output", "crawl/old-1.moving/output"); err != nil {
		t.Fatal(err)
	}
	_, log := troupe(t, exitOK, "run", "--continue", "--max-pages", "2")
	mentions(t, log, filepath.Join("crawl", "old-1"))

	_, log = troupe(t, exitOK, "run", "--continue", "--fresh", "--max-pages", "3")
	moved := regexp.MustCompile(`crawl.old-\w+`).FindString(log)
	troupe(t, exitOK, "run", "--continue") // which must not start over again
	for dir, want := range map[string]int{"crawl/old-1": 1, moved: 2, "crawl": 3} {
		if got := outcomes(t, dir); len(got) != want {
			t.Errorf("%q has %d outcomes, want %d", dir, len(got), want)
		}
	}
	if robotsAndPages := int64(3 + 1 + 2 + 3); requests.Load() != robotsAndPages {
		t.Errorf("the site got %d requests, want %d", requests.Load(), robotsAndPages)
	}
}

func TestAdminReachesANodeWithoutItsFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("TROUPE_ADMIN_TOKEN", "sesame")
	process := child(t, "run", "--daemon", "--dir", "far", "--admin", "127.0.0.1:0")
	var page string
	until(t, "the status page", func() bool {
		page = regexp.MustCompile(`http://127.0.0.1:\d+/`).FindString(logged())
		return page != ""
	})
	_, log := troupe(t, exitFailed, "run", "--fresh", "--continue", "--dir", "far")
	mentions(t, log, "in use")
	troupe(t, exitOK, "pause", "--admin", page)
	status, _ := troupe(t, exitOK, "status", "--admin", strings.TrimPrefix(page, "http://"))
	mentions(t, status, "paused")

	stranger := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer stranger.Close()
	_, log = troupe(t, exitFailed, "stop", "--admin", stranger.URL)
	mentions(t, log, "not a Troupe node")
	for token, says := range map[string]string{"": "needs its admin token", "wrong": "refuses the token"} {
		t.Setenv("TROUPE_ADMIN_TOKEN", token)
		_, log = troupe(t, exitFailed, "stop", "--admin", page)
		mentions(t, log, says, "TROUPE_ADMIN_TOKEN")
	}
	t.Setenv("TROUPE_ADMIN_TOKEN", "sesame")
	troupe(t, exitOK, "stop", "--admin", page)
	exits(t, process, exitOK)

	// The local folder must not answer for a node that is gone.
	save(t, "far.toml", "crawl.dir = 'far'")
	_, log = troupe(t, exitFailed, "status", "--admin", page, "-c", "far.toml")
	mentions(t, log, strings.TrimSuffix(page, "/"))
}
