package robots

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/urls"
)

const everyone = "User-agent: *\n"

func TestRules(t *testing.T) {
	for _, c := range []struct{ why, file, allowed, forbidden string }{
		{"the longest rule wins", everyone + "Allow: /a/b\nDisallow: /a\nDisallow: /a/b/c", "/ /a/b /A", "/a /ab /a/b/c"},
		{"Allow wins a tie", everyone + "Disallow: /a\nAllow: /a", "/a", ""},
		{"wildcards start at the start", everyone + "Disallow: /a*b", "/x/a/b /a", "/ab /a/x/b/y"},
		{"the end anchor", everyone + "Disallow: /$\nDisallow: /*.pdf$", "/x/ /?a /a.pdf?b", "/ /a.pdf /a.pdf.pdf"},
		{"only the front page", everyone + "Allow: /$\nDisallow: /", "/ /robots.txt", "/x/ /robots.txt2"},
		{"wildcards count towards length", everyone + "Allow: /page\nDisallow: /*.html", "/page", "/page.html"},
		{"operators can be escaped", everyone + "Disallow: /a%2A\nDisallow: /b%24\nDisallow: /c$d", "/ax /b /c", "/a* /a%2a /b$ /c$d"},
		{"escapes are compared in one form", everyone + "Disallow: /privé\nDisallow: /%7ea\nDisallow: /b c\nDisallow: /?'", "/prive", "/priv%c3%A9 /~a /%7E%61 /b%20c /?%27"},
		{"an escaped slash is no slash", everyone + "Disallow: /a%2fb\nDisallow: /c/d", "/a/b /c%2Fd", "/a%2Fb"},
		{"in a query it is a slash", everyone + "Disallow: /a?u=http%3A%2f%2Fx\nDisallow: /b?u=http://x", "/a?u=http://y", "/a?u=http://x /a?u=http%3A%2F%2Fx /b?u=http%3a%2F/x"},
		{"a star may lead into the query", everyone + "Disallow: /*a%2Fb*z\nDisallow: /*c/d\nDisallow: /*e%3A$", "/a/bz /a/b?z /c%2Fd /e:", "/a%2Fbz /?a%2Fbz /?a/bz /?c%2Fd /e%3A /?e: /?e%3A"},
		{"a stray percent sign", everyone + "Disallow: /100%", "/100", "/100% /100%25"},
		{"whole tokens, merged", "User-agent: trou\nDisallow: /a\nUser-agent: troupe-images\nDisallow: /b\nUser-agent: TROUPE\nDisallow: /c\n" + everyone + "Disallow: /d\nUser-agent: Troupe/2.0\nDisallow: /e", "/a /b /d", "/c /e"},
		{"an empty group is still ours", everyone + "Disallow: /\nUser-agent: troupe", "/a", ""},
		{"an empty rule ends the names", "User-agent: troupe\nDisallow:\nUser-agent: other\nDisallow: /", "/a", ""},
		{"other records do not end the names", "User-agent: troupe\n\nSitemap: /s\nCrawl-delay: 1\nUser-agent: other\nDisallow: /", "", "/a"},
		{"a rule before any group", "Disallow: /a\n" + everyone + "Crawl-delay: soon\nDisallow: /b", "/a", "/b"},
		{"untidy lines", "\ufeffuser-AGENT : * # all\r\tdisallow:/a#b\r\nDisallow /c", "/b", "/a /c"},
		{"UTF-16", "\xff\xfe" + strings.Join(strings.Split(everyone+"Disallow: /a", ""), "\x00") + "\x00", "/b", "/a"},
		{"an HTML page", "<html><body>Disallow: /</body></html>", "/", ""},
	} {
		rules := Parse([]byte(c.file), "Troupe")
		for _, target := range strings.Fields(c.allowed) {
			if !rules.Allows(target) {
				t.Errorf("%s: %s is forbidden", c.why, target)
			}
		}
		for _, target := range strings.Fields(c.forbidden) {
			if rules.Allows(target) {
				t.Errorf("%s: %s is allowed", c.why, target)
			}
		}
	}
}

func TestExplainAndSitemaps(t *testing.T) {
	rules := Parse([]byte("Sitemap: http://h/1.xml\r\n"+everyone+"\r\n Disallow: /é # why\rUser-agent: b\nsitemap:/2.xml"), "troupe")
	if line, text := rules.Explain("/%C3%A9"); line != 4 || text != "Disallow: /é" {
		t.Errorf("got line %d, %q", line, text)
	}
	if line, text := rules.Explain("/"); line != 0 || text != "" {
		t.Errorf("without a rule: got line %d, %q", line, text)
	}
	if want := []string{"http://h/1.xml", "/2.xml"}; !slices.Equal(rules.Sitemaps, want) {
		t.Errorf("got sitemaps %q", rules.Sitemaps)
	}
}

func TestCrawlDelay(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"1.5": 1500 * time.Millisecond, "0,5": 500 * time.Millisecond, "10 seconds": 10 * time.Second,
		"-1": 0, "NaN": 0, "Inf": 0, "": 0,
		"9223372037": maxCrawlDelay, "1e999": maxCrawlDelay, strings.Repeat("9", 400): maxCrawlDelay,
		"2\nCrawl-delay: 1":                       2 * time.Second,
		"9\nAllow: /\nUser-agent: troupe":         0,
		"1\nUser-agent: troupe\nCrawl-delay: 3\n": 3 * time.Second,
	} {
		if got := Parse([]byte(everyone+"Crawl-delay: "+value), "troupe").CrawlDelay; got != want {
			t.Errorf("%q: got %v, want %v", value, got, want)
		}
	}
}

func TestToken(t *testing.T) {
	for agent, want := range map[string]string{
		"troupe/1.0 (+http://h)": "troupe", " My-Bot2 v1": "my-bot2", "": "",
		"Owl/1 (compatible; OtherBot/2)":                                                                                   "owl",
		"Mozilla/5.0 (compatible; OwlBot/2.1; +https://owl.example/bot)":                                                   "owlbot",
		"Mozilla/5.0 (compatible;Owl)":                                                                                     "owl",
		"Mozilla/5.0 (compatible; archive.org_bot +http://h)":                                                              "archive.org_bot",
		"Mozilla/5.0 (compatible; MSIE 9.0; Windows NT 6.1; Trident/5.0; Owl/1)":                                           "owl",
		"Mozilla/5.0 (compatible; +http://h/bot; bot@h) Owl":                                                               "owl",
		"Mozilla/5.0 (Linux; Android 6; Nexus 5X Build/M) AppleWebKit/537 (KHTML, like Gecko; compatible; Owl/2) Chrome/1": "owl",
		"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537 (KHTML, like Gecko) Vivaldi/6 Safari/537 (OwlBot; +http://h)":     "owlbot",
		"Mozilla/5.0 (X11; Linux x86_64; rv:120.0) Gecko/20100101 Firefox/120.0 Owl/2":                                     "owl",
		"Mozilla/5.0 (X11; Linux x86_64; rv:120.0) Gecko/20100101 Firefox/120.0":                                           "mozilla",
	} {
		if got := Token(agent); got != want {
			t.Errorf("%q: got %q, want %q", agent, got, want)
		}
	}
}

func TestLineCutByMaxSizeIsDropped(t *testing.T) {
	const start, end = everyone + "Disallow: /\n#", "\nAllow: /a\nAllow: /p"
	file := start + strings.Repeat("x", MaxSize-len(start)-len(end)) + end
	for rest, whole := range map[string]bool{"": false, "ublic\nAllow: /": false, "\nAllow: /": true} {
		rules := Parse([]byte(file+rest), "troupe")
		if !rules.Allows("/a") || rules.Allows("/b") || rules.Allows("/private") != whole || rules.Size() > 1024 {
			t.Errorf("followed by %q: got %+v", rest, rules)
		}
	}
}

// A matcher that backtracks would never finish this.
func TestHostileWildcards(t *testing.T) {
	rules := Parse([]byte(everyone+strings.Repeat("Disallow: /"+strings.Repeat("*a", 500)+"*b$\n", 400)), "troupe")
	if target := "/" + strings.Repeat("a", 8000); !rules.Allows(target) || rules.Allows(target+"b") {
		t.Error("wrong answer")
	}
}

func TestCrawlerCommons(t *testing.T) {
	const dir = "../../../shared/data/crawler-commons/"
	table, err := os.ReadFile(dir + "robots-expected.tsv")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("no ../shared/data/crawler-commons beside the repository")
	} else if err != nil {
		t.Fatal(err)
	}
	rows, passed := map[string]int{}, map[string]int{}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		body, readErr := os.ReadFile(dir + cells[0])
		url, err := urls.Parse(cells[2])
		if err := errors.Join(readErr, err); err != nil {
			t.Fatal(row, err)
		}
		rows[cells[4]]++
		if Parse(body, cells[1]).Allows(urls.Split(url).Target) == (cells[3] == "true") {
			passed[cells[4]]++
		} else if cells[4] == "rfc9309" {
			t.Error("wrong:", row)
		} else {
			t.Log("differs:", row)
		}
	}
	if t.Logf("passed %v of %v", passed, rows); rows["rfc9309"] == 0 {
		t.Error("no binding rows were read")
	}
}

func TestMatchingAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(letters string) string {
		text := "/"
		for range random.IntN(6) {
			text += string(letters[random.IntN(len(letters))])
		}
		return text
	}
	for range 3000 {
		file, target, longest, want := everyone, word("ab/"), 0, true
		for range 3 {
			pattern, allow := word("ab/**")+strings.Repeat("$", random.IntN(2)), random.IntN(2) == 0
			file += map[bool]string{true: "Allow: ", false: "Disallow: "}[allow] + pattern + "\n"
			matches := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*")).MatchString(target)
			if matches && (len(pattern) > longest || len(pattern) == longest && allow) {
				longest, want = len(pattern), allow
			}
		}
		if Parse([]byte(file), "troupe").Allows(target) != want {
			t.Fatalf("%s: want %v under\n%s", target, want, file)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyone+"Disallow: /a*b$\nAllow: /%7e%\rCrawl-delay: 1e9\nSitemap: /s", "/a/b")
	f.Add("\ufeffuser agent: troupe/1\r\nDisallow /é$$ #x", "/%C3%a9$")
	f.Fuzz(func(t *testing.T, file, target string) {
		rules := Parse([]byte(file), "troupe")
		if rules.CrawlDelay < 0 || rules.CrawlDelay > maxCrawlDelay || !rules.Allows("/robots.txt") {
			t.Fatalf("got %+v", rules)
		}
		if line, text := rules.Explain(target); !rules.Allows(target) && (line < 2 || text == "") {
			t.Fatalf("forbidden by line %d, %q", line, text)
		}
		if respelt := canonical(target, false); rules.Allows(respelt) != rules.Allows(target) {
			t.Fatalf("%q and %q differ", target, respelt)
		}
	})
}

func commonWork() func() {
	file := everyone + "Disallow: /*?sort=\nDisallow: /*.pdf$\nDisallow: /*/a-piece-that-is-longer-than-thirty-two-bytes/\n"
	for i := range 30 {
		file += fmt.Sprintf("Disallow: /section-%d/\n", i)
	}
	rules := Parse([]byte(file), "troupe")
	return func() { rules.Allows("/articles/2024/caf%C3%A9-culture-in-the-old-town.html?page=2") }
}

func TestAllowsDoesNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(20, commonWork()); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkAllows(b *testing.B) {
	work := commonWork()
	b.ReportAllocs()
	for b.Loop() {
		work()
	}
}
