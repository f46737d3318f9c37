package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/console"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// childVariable makes the test binary the troupe command, for tests that send signals.
const childVariable = "TROUPE_TEST_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		Main(actors.Options{})
	}
	os.Exit(m.Run())
}

// troupe runs a command that must exit with code, and returns what it wrote.
func troupe(t *testing.T, code int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, log bytes.Buffer
	a := &app{name: "troupe", stdin: strings.NewReader(""), stdout: &out, stderr: console.New(&log)}
	if got := a.execute(t.Context(), args); got != code {
		t.Fatalf("troupe %s exits with %d, want %d:\n%s%s", strings.Join(args, " "), got, code, &out, &log)
	}
	return out.String(), log.String()
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func save(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestMistakesExitWith2AndLeaveNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "typo.toml", "[politeness]\ndealy = '1s'\n")
	save(t, "negative.toml", "crawl.max_pages = -1\n")
	save(t, "secret.toml", "[[host]]\nmatch = 'a.invalid'\ntoken = 'env:TROUPE_TEST_UNSET'\n")
	save(t, "seeds.toml", "crawl.seeds_file = 'gone.txt'\n")
	for line, says := range map[string]string{
		"rnu":                               "run",
		"http://localhost/":                 "troupe run URL",
		"run":                               "there is no seed",
		"run --dealy 1s":                    "unknown flag: --dealy",
		"run --delay 2":                     "a number and a unit",
		"run --scope site":                  "--scope: crawl.scope",
		"run --format jsonl,csv":            "--format: output.formats[2]",
		"run -c typo.toml":                  "typo.toml: politeness.dealy",
		"run -c negative.toml --delay 1s":   "negative.toml: crawl.max_pages",
		"run -c none.toml":                  "none.toml: there is no such file",
		"run typo.toml":                     "typo.toml is a file",
		"run http://me:hunter2@localhost/":  "argument 1",
		"run --listen 127.0.0.1:7946":       "cluster.secret_file",
		"run localhost --set crawl.dept=1":  "--set: crawl.dept",
		"run localhost --set crawl.scope=a": "--set: crawl.scope",
		"run localhost --set crawl.scope":   "KEY=VALUE",
		"run localhost --user me:hunter2":   "TROUPE_PASSWORD",
		"run localhost --header hunter2":    "Name: value",
		"run localhost --header Upgrade:1":  "--header: headers.Upgrade",
		"run localhost --concurrency -1":    "--concurrency: concurrency",
		"run localhost --cookies gone.txt":  "--cookies: fetch.cookies_file",
		"run --ignore-robots":               "no seed is given",
		"run --seeds-file - --user me":      "standard input",
		"run --continue":                    "no crawl to continue",
		"stop --admin me:hunter2@localhost": "TROUPE_ADMIN_TOKEN",
		"status --admin=":                   "http://HOST:9464",
		"status --admin localhost --dir a":  "remove --dir",
		"check":                             "troupe.toml: there is no such file",
		"check secret.toml":                 "TROUPE_TEST_UNSET",
		"check -c seeds.toml":               "seeds.toml: crawl.seeds_file: open gone.txt",
		"init typo.toml":                    "exists already",
		"demo --nodes 0":                    "--nodes",
		"why":                               "needs a URL",
		"status now":                        `does not expect "now"; name a crawl's folder with --dir`,
		"add":                               "nothing to add",
		"host a.invalid --block --unblock":  "unblock",
		"host a.invalid --delay -1s":        "zero or more",
		"recover":                           "--yes",
		"export --format xml":               "jsonl, csv, parquet, markdown",
		"export --format markdown":          "--out",
		"export --out pages/":               "--format markdown",
		"export --out site.md":              "--format markdown",
		"export --out s3://b/pages.csv":     "does not write to a bucket",
		"export --out pages.XLSX":           "use --excel",
		"export --out pages.xlsx --excel":   "ends in .csv",
		"export --out pages.xml.gz":         "does not write .xml",
		"export --out site.md.gz":           "--format markdown",
		"report --out report.pdf":           "text, csv, html",
		"export --excel --format jsonl":     "remove --format",
		"report --excel --out report.html":  "ends in .csv",
		"export --extract":                  "-c",
		"report --large lots":               "--large",
		"try localhost --exclude (unclosed": "--exclude: crawl.exclude[1]",
		"run localhost --content h1":        "add --text or --markdown",
	} {
		stdout, stderr := troupe(t, exitUsage, strings.Fields(line)...)
		if mentions(t, stderr, says); stdout != "" || strings.Contains(stderr, "hunter2") {
			t.Errorf("%s prints %q and %q", line, stdout, stderr)
		}
	}
	if entries, err := os.ReadDir("."); err != nil || len(entries) != 4 {
		t.Errorf("the folder holds %v, %v", entries, err)
	}
}

func TestExitCodes(t *testing.T) {
	for err, want := range map[error]int{
		actors.ErrUnreachable: 1, actors.ErrOtherCrawl: 2, api.ErrInvalid: 2, api.ErrNotFound: 1, actors.ErrWaiting: 4,
	} {
		if got := exitCode(fmt.Errorf("wrapped: %w", err)); got != want {
			t.Errorf("%v exits with %d, want %d", err, got, want)
		}
	}
}

func TestFlagsWinOverVariablesOverTheFile(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "c.toml", `
crawl = { seeds = ["a.invalid"], max_pages = 5, max_depth = 7, exclude = ["old"] }
extract = { text = true }
cluster = { name = "file", advertise = "file:1", secret_file = "s" }`)
	t.Setenv("TROUPE_NAME", "variable")
	t.Setenv("TROUPE_LISTEN", "127.0.0.1:1")
	t.Setenv("TROUPE_JOIN", "a:1, b:2")
	command := new(cobra.Command)
	flags := crawlFlags(command).runFlags()
	if err := command.ParseFlags(strings.Fields(
		"-c c.toml --max-pages 0 --text=false --exclude a{1,2} --exclude b --format warc --delay 1d --listen 127.0.0.1:2")); err != nil {
		t.Fatal(err)
	}
	got, err := flags.checked([]string{"b.invalid"})
	want := config.Default()
	want.Crawl.Seeds, want.Crawl.MaxDepth, want.Crawl.Exclude = []string{"a.invalid", "b.invalid"}, 7, []string{"a{1,2}", "b"}
	want.Output.Formats, want.Politeness.Delay = []config.Format{config.WARC}, 24*time.Hour
	c := &want.Cluster
	c.Name, c.Listen, c.Advertise, c.Join, c.SecretFile = "variable", "127.0.0.1:2", "file:1", []string{"a:1", "b:2"}, "s"
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%v\n got %+v\nwant %+v", err, got, want)
	}

	if err := command.ParseFlags([]string{"--admin", want.Admin.Listen}); err != nil {
		t.Fatal(err)
	}
	if got, _ := flags.checked(nil); settings.MayMove(got.Admin) {
		t.Error("an admin address that was named may move")
	}
	t.Setenv("TROUPE_ADVERTISE", "nonsense")
	_, err = flags.checked(nil)
	mentions(t, fmt.Sprint(err), "TROUPE_ADVERTISE: cluster.advertise")
}

func TestInitThenCheck(t *testing.T) {
	t.Chdir(t.TempDir())
	text, _ := troupe(t, exitOK, "init")
	save(t, "troupe.toml", strings.Replace(text, `seeds_file = ""`, `seeds_file = "seeds.txt"`, 1)+
		"[[host]]\nmatch = 'staging.invalid'\nignore_robots = true\n")
	save(t, "seeds.txt", "http://a.invalid/\nftp://b.invalid/\nhttp://c.invalid/\n")
	stdout, stderr := troupe(t, exitOK, "check")
	mentions(t, stdout, "troupe.toml is valid: 2 seeds, 0 tasks")
	mentions(t, stderr, "seeds.txt line 2", `robots.txt is not obeyed for "staging.invalid"`)
}

func TestCheckAndRunRefuseTheSameFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "junk", "just some words\nand some more\n")
	save(t, "empty", "")
	for line, says := range map[string]string{
		"crawl.seeds_file = 'junk'":                                "no line that is a URL",
		"crawl.tasks_file = 'junk'":                                "crawl.tasks_file",
		"fetch.ca_file = 'junk'":                                   "fetch.ca_file",
		"fetch.cookies_file = 'junk'":                              "fetch.cookies_file",
		"admin.token_file = 'empty'":                               "admin.token_file",
		"host = [{match = 'a.invalid', token = 'file:empty'}]":     "token",
		"cluster = {listen = '127.0.0.1:1', secret_file = 'junk'}": "cluster.secret_file",
	} {
		save(t, usualFile, line)
		_, log := troupe(t, exitUsage, "check")
		mentions(t, log, usualFile+": ", says)
		_, log = troupe(t, exitUsage, "run", "-c", usualFile, "http://127.0.0.1:1/")
		mentions(t, log, says)
	}
	save(t, usualFile, "")
	_, log := troupe(t, exitOK, "check")
	mentions(t, log, "there is no seed")
}

func TestSecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	printed, _ := troupe(t, exitOK, "secret")
	troupe(t, exitOK, "secret", path)
	troupe(t, exitUsage, "secret", path)
	written, _ := os.ReadFile(path)
	if hex := regexp.MustCompile(`^[0-9a-f]{64}\n$`); !hex.MatchString(printed) || !hex.Match(written) || printed == string(written) {
		t.Errorf("got %q and %q", printed, written)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestVersionAndCompletion(t *testing.T) {
	long, _ := troupe(t, exitOK, "version")
	if short, _ := troupe(t, exitOK, "--version"); short != long || !regexp.MustCompile(`^troupe \d\S+ \(commit `).MatchString(long) {
		t.Errorf("got %q and %q", long, short)
	}
	script, _ := troupe(t, exitOK, "completion", "bash")
	mentions(t, script, "__start_troupe")
	offered, _ := troupe(t, exitOK, "__complete", "run", "--scope", "")
	mentions(t, offered, "prefix\nhost\n")
}

func TestManualHasEveryCommandAndFlag(t *testing.T) {
	data, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	manual := string(data)
	help, _ := troupe(t, exitOK)
	commands := regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`).FindAllStringSubmatch(help, -1)
	if len(commands) < 20 {
		t.Fatalf("found only %v", commands)
	}
	for _, command := range commands {
		if command[1] == "help" || command[1] == "completion" {
			continue
		}
		usage, _ := troupe(t, exitOK, command[1], "--help")
		for _, word := range append(regexp.MustCompile(`--[a-z-]+`).FindAllString(usage, -1), "troupe "+command[1]) {
			if !strings.Contains(manual, word) {
				t.Errorf("docs/commands.md lacks %s, of %s", word, command[1])
			}
		}
	}
	for _, o := range crawlFlags(new(cobra.Command)).runFlags().overrides {
		if row := fmt.Sprintf("| `--%s` | `%s` |", o.flag, o.key); !strings.Contains(manual, row) || !strings.Contains(manual, o.variable) {
			t.Errorf("docs/commands.md lacks %s", row)
		}
	}
}
