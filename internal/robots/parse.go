package robots

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is how much of a robots.txt is read. RFC 9309 asks for 500 KiB.
const MaxSize = 512 << 10

// maxCrawlDelay is past any delay that a crawl would wait for, and small enough
// to add to and multiply.
const maxCrawlDelay = 365 * 24 * time.Hour

// Parse returns the rules that body gives the crawler named token. Lines that it
// does not understand are skipped. A body of MaxSize or more counts as cut off
// there, and loses its unfinished line: half of an Allow rule would allow too much.
func Parse(body []byte, token string) *Rules {
	if len(body) >= MaxSize {
		body = body[:bytes.LastIndexAny(body[:min(len(body), MaxSize+1)], "\r\n")+1]
	}
	// These decoders replace what they cannot read, and never fail.
	body, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), body)

	p := parser{token: Token(token)}
	for text, number := string(body), int32(1); text != ""; number++ {
		end := strings.IndexAny(text, "\r\n")
		if end < 0 {
			p.line(number, text)
			break
		}
		p.line(number, text[:end])
		if strings.HasPrefix(text[end:], "\r\n") {
			end++
		}
		text = text[end+1:]
	}

	chosen := p.everyone
	if p.named {
		chosen = p.own
	}
	slices.SortStableFunc(chosen.rules, func(a, b rule) int {
		return cmp.Compare(b.rank(), a.rank())
	})
	return &Rules{CrawlDelay: chosen.delay, Sitemaps: p.sitemaps, rules: slices.Clone(chosen.rules)}
}

func (r rule) rank() int {
	if r.allow {
		return 2*len(r.pattern) + 1
	}
	return 2 * len(r.pattern)
}

// group is all the groups for one name, merged.
type group struct {
	rules []rule
	delay time.Duration
	open  bool // the lines being read belong to this group
}

type parser struct {
	token         string
	own, everyone group
	named         bool // some group names the token, so "*" does not apply
	afterRule     bool // the next User-agent starts a new group
	sitemaps      []string
}

func (p *parser) line(number int32, line string) {
	line, _, _ = strings.Cut(line, "#")
	line = strings.Trim(line, blanks)
	key, value := splitLine(line)
	switch key {
	case "useragent":
		if p.afterRule {
			p.own.open, p.everyone.open, p.afterRule = false, false, false
		}
		if name := Token(value); name == "*" {
			p.everyone.open = true
		} else if name = strings.TrimSuffix(name, "*"); name == p.token && name != "" {
			p.own.open, p.named = true, true
		}
	case "allow", "disallow", "dissallow", "dissalow", "disalow", "desallow", "diasllow", "disallaw":
		p.afterRule = true
		if g := p.current(); g != nil && value != "" {
			g.rules = append(g.rules, newRule(number, line, value, key == "allow"))
		}
	case "crawldelay":
		// It does not end a run of User-agent lines: RFC 9309 lets no other record do that.
		if g := p.current(); g != nil {
			g.delay = max(g.delay, parseDelay(value))
		}
	case "sitemap":
		if value != "" {
			p.sitemaps = append(p.sitemaps, strings.Clone(value))
		}
	}
}

func (p *parser) current() *group {
	switch {
	case p.own.open:
		return &p.own
	case p.everyone.open && !p.named:
		return &p.everyone
	}
	return nil
}

const blanks = " \t\v\f"

// splitLine returns a line's key, in lower case and without hyphens or spaces,
// and its value. A line of just two words may lack its colon.
func splitLine(line string) (key, value string) {
	key, value, found := strings.Cut(line, ":")
	if !found {
		words := strings.Fields(line)
		if len(words) != 2 {
			return "", ""
		}
		key, value = words[0], line[strings.LastIndex(line, words[1]):]
	}
	return strings.Map(func(c rune) rune {
		switch {
		case c == '-' || c == '_' || c == ' ' || c == '\t' || c == '\u00a0' || c == '\ufeff':
			return -1
		case 'A' <= c && c <= 'Z':
			return c | 0x20
		}
		return c
	}, key), strings.TrimLeft(value, blanks)
}

func newRule(number int32, line, value string, allow bool) rule {
	// The copy lets the file be freed, and most patterns can share the copy.
	r := rule{text: strings.Clone(line), line: number, allow: allow}
	r.pattern = canonical(r.text[len(line)-len(value):], true)
	r.literal = int32(strings.IndexAny(r.pattern, "*$"))
	if r.literal < 0 {
		r.literal = int32(len(r.pattern))
	}
	return r
}

// parseDelay reads seconds from the start of value, as in "1.5", "1,5" or "10s".
func parseDelay(value string) time.Duration {
	number := value[:len(value)-len(strings.TrimLeft(value, "0123456789.,+-eE"))]
	seconds, err := strconv.ParseFloat(strings.Replace(number, ",", ".", 1), 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0
	}
	return time.Duration(min(max(seconds, 0), maxCrawlDelay.Seconds()) * float64(time.Second))
}
