package config

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

func saved(t testing.TB, dir, text string) string {
	t.Helper()
	path := filepath.Join(dir, "troupe.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func loaded(t *testing.T, dir, text string) Config {
	t.Helper()
	c, err := Load(saved(t, dir, text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

const sample = `# Café
[crawl]
seeds = ["example.org/docs", "http://127.0.0.1:8000/"]
seeds_file = "lists/seeds.csv"
tasks_file = "-"
exclude = ['\.pdf$']
max_bytes = "1.5 GiB"
[politeness]
delay = "250ms"
latency_factor = 3
[limits]
page_size = 4096
by_type = { "video/*" = 0, "application/pdf" = "50MB" }
[recrawl]
max_interval = "7d"
[output]
formats = ["jsonl"]
description = """two
lines"""
[extract.fields]
next = "a[rel=next], a.more @href"
[[extract.rule]]
match = "/shop/"
text = false
items = { selector = ".product", fields = { id = "@data-id" } }
[[host]]
match = "HTTPS://Bücher.Example/"
delay = "0s"
token = "file:token.txt"
secret_headers = { X-Key = "env:KEY" }
[[task]]
url = "https://example.org/api"
method = "post"
data = { row = 1 }
`

func TestLoadReadsEveryKindOfValue(t *testing.T) {
	dir := t.TempDir()
	want := Default()
	want.Crawl.Seeds = []string{"example.org/docs", "http://127.0.0.1:8000/"}
	want.Crawl.Dir, want.Crawl.SeedsFile = filepath.Join(dir, "crawl"), filepath.Join(dir, "lists", "seeds.csv")
	want.Crawl.TasksFile, want.Crawl.Exclude, want.Crawl.MaxBytes = "-", []string{`\.pdf$`}, 3<<29
	want.Politeness.Delay, want.Politeness.LatencyFactor = 250*time.Millisecond, 3
	want.Limits.PageSize, want.Limits.ByType = 4096, map[string]Size{"video/*": 0, "application/pdf": 50e6}
	want.Recrawl.MaxInterval = 7 * 24 * time.Hour
	want.Output.Formats, want.Output.Description = []Format{JSONL}, "two\nlines"
	want.Extract.Fields = map[string]string{"next": "a[rel=next], a.more @href"}
	want.Extract.Rules = []Rule{{Match: "/shop/", Text: new(false), Items: Items{Selector: ".product", Fields: map[string]string{"id": "@data-id"}}}}
	want.Hosts = []Host{{
		Match: "xn--bcher-kva.example", Delay: new(time.Duration(0)),
		Token: Secret("file:" + filepath.Join(dir, "token.txt")), SecretHeaders: map[string]Secret{"X-Key": "env:KEY"},
	}}
	want.Tasks = []model.Task{{URL: "https://example.org/api", Method: "post", Data: []byte(`{"row":1}`)}}

	crlf := strings.ReplaceAll(sample, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(sample)
	for form, text := range map[string]string{"plain": sample, "BOM and CRLF": "\ufeff" + crlf, "UTF-16LE": little, "UTF-16BE": big} {
		if got := loaded(t, dir, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", form, got, want)
		}
	}
}

const inCluster = "[cluster]\nlisten = '0.0.0.0:7946'\nsecret_file = 's'\n"

func TestMistakesNameFileKeyAndRemedy(t *testing.T) {
	t.Setenv("TROUPE_ADMIN_TOKEN", "")
	dir := t.TempDir()
	for _, c := range []struct{ text, key, says string }{
		{"politeness.dealy = '1s'", "politeness.dealy", "did you mean politeness.delay?"},
		{"crawl.Max-Pages = 1", "crawl.Max-Pages", "did you mean crawl.max_pages?"},
		{"crawl.delay = '1s'", "crawl.delay", "It goes under [politeness] or [[host]]"},
		{"seeds = []", "seeds", "It goes under [crawl]"},
		{"log.listen = ''", "log.listen", "admin.listen or cluster.listen? It goes under [admin] or [cluster]"},
		{"[log]\rlevel = 'info'", "", "LF or CRLF"},
		{"```toml\n[log]\n```", "", "Markdown"},
		{"[[hosts]]", "hosts", "did you mean [[host]]?"},
		{"[[host]]\n[[host]]\ndelya = '1s'", "host[2].delya", "did you mean host.delay?"},
		{"log.colour = true", "log.colour", "use one of format, level"},
		{"admin.'' = 'x'", `admin.""`, "is not a setting"},
		{"[host]", "host", "[[host]], in double brackets"},
		{"[[crawl]]", "crawl", "under the heading [crawl]"},
		{"politeness.delay = 2", "politeness.delay", `write "2s"`},
		{"politeness.delay = '2'", "politeness.delay", "a number and a unit"},
		{"politeness.delay = '-1s'", "politeness.delay", "is -1s; use a duration of zero or more"},
		{"politeness.latency_factor = nan", "politeness.latency_factor", "from 0 to"},
		{"limits.page_size = '1,5MB'", "limits.page_size", "use a size"},
		{"limits.extract_memory = '1KB'", "limits.extract_memory", "1000000"},
		{"limits.extract_time = '0s'", "limits.extract_time", "0s"},
		{"limits.by_type.video = 0", "limits.by_type.video", "not a content type"},
		{"crawl.max_pages = '10'", "crawl.max_pages", "without quotes"},
		{"crawl.max_pages = -1", "crawl.max_pages", "0 or more"},
		{"crawl.daemon = 'yes'", "crawl.daemon", "true or false"},
		{"crawl.seeds = 'example.org'", "crawl.seeds", "a list in brackets"},
		{"crawl.seeds = ['example.org', 'ftp://example.org']", "crawl.seeds[2]", "use a URL"},
		{"crawl.seeds = ['https://me:hunter2@example.org']", "crawl.seeds[1]", "example.org"},
		{"crawl.scope = 'site'", "crawl.scope", "use prefix, host, domain or any"},
		{"crawl.exclude = ['*.pdf']", "crawl.exclude[1]", "regular expression"},
		{`crawl.dir = "C:\temp\new"`, "crawl.dir", "single quotes"},
		{`crawl.dir = "C:\Users\me"`, "", "single quotes"},
		{`crawl.dir = "D:\crawl"`, "", "single quotes"},
		{"\ncrawl.dir = “out”", "", "line 2 (crawl.dir) has curly quotes"},
		{"crawl.dir\u00a0= 'out'", "", "no-break"},
		{"# caf\xe9", "", "save the file as UTF-8"},
		{"[log]\n[log]", "", "once"},
		{"politeness.delay = 2s", "", "in quotes"},
		{"fetch.user_agent = ''", "fetch.user_agent", "crawler's name"},
		{"fetch.timeout = '0s'", "fetch.timeout", "above zero"},
		{"fetch.proxies = ['ftp://me:hunter2@proxy:1']", "fetch.proxies[1]", "socks5"},
		{"fetch.proxies = ['http://me:hunter2%@proxy:1']", "fetch.proxies[1]", "percent-encoded"},
		{"workers.count = 0", "workers.count", "nothing would fetch"},
		{"workers.count = 0\n" + inCluster + "worker_only = true", "workers.count", "nothing would fetch"},
		{"workers.mailbox_depth = 8", "workers.mailbox_depth", "workers.slots (256)"},
		{"output.formats = []", "output.formats", "nothing would be kept"},
		{"output.formats = ['csv']", "output.formats[1]", "jsonl or warc"},
		{"extract.facts = ['title']", "extract.facts[1]", "json_ld"},
		{"extract.fields.price = 'span[ @x'", "extract.fields.price", "use CSS"},
		{"extract.fields.link = '@href'", "extract.fields.link", "use CSS"},
		{"extract.items.fields.name = 'h2'", "extract.items.selector", "is missing"},
		{"[[extract.rule]]\nmatch = 'x'\nfollow = '>>'", "extract.rule[1].follow", "use CSS"},
		{"recrawl.compare = 'text'", "recrawl.compare", "content"},
		{"recrawl.compare = 'content'", "recrawl.compare", "extract.text"},
		{"recrawl.min_interval = '31d'", "recrawl.max_interval", "at least"},
		{"admin.listen = '9464'", "admin.listen", "a host and a port"},
		{"admin.listen = ':9464'", "admin.listen", "admin.token_file"},
		{"log.level = 'loud'", "log.level", "warn or error"},
		{"cluster.join = ['a:1']", "cluster.listen", "is missing"},
		{"cluster.listen = 'a:1'", "cluster.secret_file", "troupe secret"},
		{"cluster.listen = 'a:65534'", "cluster.listen", "65533"},
		{inCluster + "join = ['a']", "cluster.join[1]", "a host and a port"},
		{inCluster + "advertise = '0.0.0.0:1'", "cluster.advertise", "can connect to"},
		{inCluster + "backups = 3", "cluster.backups", "leaves a runner"},
		{inCluster + "permit = '0.5s'", "cluster.permit", "three times"},
		{inCluster + "worker_only = true", "cluster.join", "at least one runner"},
		{"host = [{match = 'example.org/docs'}]", "host[1].match", "without a path"},
		{"host = [{match = 'www.*.org'}]", "host[1].match", "*.example.org"},
		{"host = [{match = '*.a.org'}, {match = 'b.a.org:81'}]", "host[2].match", "never applies"},
		{"host = [{match = '*', token = 'env:T'}]", "host[1].match", "every site"},
		{"host = [{match = 'a', username = 'me', password = 'hunter2'}]", "host[1].password", "env:NAME"},
		{"host = [{match = 'a', password = 'env:P'}]", "host[1].username", "is missing"},
		{"host = [{match = 'a', charset = 'klingon'}]", "host[1].charset", "windows-1251"},
		{"host = [{match = 'a', headers = {'A B' = 'c'}}]", `host[1].headers."A B"`, "header's name"},
		{"task = [{url = 'http://a/', token = 'env:TOKEN'}]", "task[1]", "[[host]]"},
		{"task = [{url = 'nonsense://'}]", "task[1]", "not a request"},
		{"task = [{id = 'a', url = 'http://a/'}, {id = 'a', url = 'http://b/'}]", "task[2].id", "task[1]"},
	} {
		path := saved(t, dir, c.text)
		_, err := Load(path)
		var problem *Error
		if !errors.As(err, &problem) {
			t.Errorf("%s: got %v", c.text, err)
			continue
		}
		message := err.Error()
		if problem.Key != c.key || problem.Remedy == "" || !strings.HasPrefix(message, path+": "+c.key) ||
			!strings.Contains(message, c.says) || strings.Contains(message, "hunter2") {
			t.Errorf("%s:\n got %s\nwant the key %q and %q", c.text, message, c.key, c.says)
		}
	}
}

func TestSettingsThatAreAllowed(t *testing.T) {
	t.Setenv("TROUPE_ADMIN_TOKEN", "")
	for _, text := range []string{
		"", "admin.listen = ''", "admin.listen = '[::1]:0'", "admin.listen = 'localhost:1'",
		"[admin]\nlisten = ':9464'\ntoken_file = 't'",
		"[cluster]\nname = ''\nlisten = ''\njoin = []\nsize = 3",
		"workers.count = 0\n" + inCluster + "join = ['seed.internal:7946']",
		"host = [{match = 'a.org'}, {match = '*.a.org'}, {match = '*'}]",
		"host = [{match = 'a.org:81', token = 'env:A'}, {match = 'a.org:82', token = 'env:B'}]",
	} {
		loaded(t, t.TempDir(), text)
	}
}

func TestAdminMayMoveUntilAnAddressIsNamed(t *testing.T) {
	if !settings.MayMove(loaded(t, t.TempDir(), "admin.pprof = true").Admin) {
		t.Error("the default address may not move")
	}
	if settings.MayMove(loaded(t, t.TempDir(), "admin.listen = '127.0.0.1:9464'").Admin) {
		t.Error("an address from the file may move")
	}
	c := Default()
	c.Admin.Listen = "127.0.0.1:9000"
	if settings.MayMove(c.Admin) {
		t.Error("an address from Go may move")
	}
}

func TestHostPatterns(t *testing.T) {
	for typed, want := range map[string]string{
		"Example.ORG": "example.org", "*.Bücher.example": "*.xn--bcher-kva.example", " * ": "*",
		"http://localhost:8080/": "localhost:8080", "a.org:80": "a.org:80", "::1": "[::1]", "[::1]:81": "[::1]:81",
	} {
		if got, ok := hostPattern(typed); !ok || got != want {
			t.Errorf("%q gives %q, want %q", typed, got, want)
		}
	}
	c := Default()
	c.Hosts = []Host{{Match: "Example.org"}}
	if err := Check(c); err == nil || !strings.Contains(err.Error(), `write it as "example.org"`) {
		t.Errorf("a pattern from Go that can match nothing gives %v", err)
	}
}

func TestTemplateGivesTheDefaults(t *testing.T) {
	dir := t.TempDir()
	want := Default()
	want.Crawl.Dir, want.Extract.Fields = filepath.Join(dir, "crawl"), map[string]string{}
	if got := loaded(t, dir, settings.Template()); !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func TestTemplateHasEveryKeyInAFormThatLoads(t *testing.T) {
	text := regexp.MustCompile(`(?m)^# `).ReplaceAllString(settings.Template(), "")
	c := loaded(t, t.TempDir(), text)
	if len(c.Hosts) != 1 || len(c.Tasks) != 1 || len(c.Extract.Rules) != 1 || len(c.Extract.Fields) != 1 {
		t.Errorf("the examples are not all there: %+v", c)
	}
	for _, p := range places(reflect.TypeFor[Config](), "", "") {
		if p.Table() == nil && (p.Doc == "" || !strings.Contains(text, p.Doc) || !strings.Contains(text, p.Name)) {
			t.Errorf("the template lacks %s.%s", p.parent, p.Name)
		}
	}
}

// Whatever is done to a file, Load accepts it or says where it is wrong.
func TestDamagedFilesGiveAnError(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	for range 300 {
		text := []byte(sample)
		for range 1 + random.IntN(3) {
			text[random.IntN(len(text))] = text[random.IntN(len(text))]
		}
		path := saved(t, dir, string(text))
		var problem *Error
		if _, err := Load(path); err != nil && (!errors.As(err, &problem) || problem.File != path || problem.Remedy == "") {
			t.Fatalf("%s\ngives %v", text, err)
		}
	}
}

func TestMissingFile(t *testing.T) {
	for _, path := range []string{filepath.Join(t.TempDir(), "none.toml"), t.TempDir()} {
		var problem *Error
		if _, err := Load(path); !errors.As(err, &problem) || problem.File != path {
			t.Errorf("%s gives %v", path, err)
		}
	}
}

func TestServiceExampleIsValid(t *testing.T) {
	if c, err := Load("../../examples/service/troupe.toml"); err != nil || !c.Crawl.Daemon {
		t.Errorf("daemon = %v, error %v", c.Crawl.Daemon, err)
	}
}

func TestExamplesOfTheManualLoad(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	blocks := strings.Split(string(manual), "```toml\n")[1:]
	if err != nil || len(blocks) == 0 {
		t.Fatal("found no example:", err)
	}
	for _, block := range blocks {
		example, _, _ := strings.Cut(block, "```")
		loaded(t, t.TempDir(), example)
	}
}

func TestAnUnsetPermitFitsTheHeartbeat(t *testing.T) {
	if c := loaded(t, t.TempDir(), inCluster+"heartbeat = '2s'"); c.Cluster.Permit != 6*time.Second {
		t.Errorf("the permit of a file is %v", c.Cluster.Permit)
	}
	c := loaded(t, t.TempDir(), inCluster)
	usual := c.Cluster.Permit
	if _, err := Load(saved(t, t.TempDir(), inCluster+"heartbeat = '2s'\npermit = '"+usual.String()+"'")); err == nil {
		t.Error("a permit that the file sets was changed")
	}
	c.Cluster.Heartbeat = time.Minute
	if err := Check(c); err != nil {
		t.Errorf("a program may not set only the heartbeat: %v", err)
	}
	if err := Set(&c, "cluster.heartbeat", "100ms"); err != nil || c.Cluster.Permit != usual {
		t.Errorf("the permit is %v, %v", c.Cluster.Permit, err)
	}
	loaded(t, t.TempDir(), "[cluster]\nsize = 3\nheartbeat = '500ms'\npermit = '3s'") // a standalone node's file with the first release's defaults
}
