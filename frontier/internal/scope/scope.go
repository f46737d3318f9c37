// Package scope decides which links are followed.
//
// What the seeds allow is kept as facts in each seed's own partition. So the scope moves
// and is replicated with its partition, a million seeds cost no more to check than one,
// and the setting can change between runs.
package scope

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/frontier/internal/facts"
	"github.com/troupe-crawler/troupe/internal/actions"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// siteAndPath cuts the scheme, "www." and the query off url, and says where its path begins.
func siteAndPath(url string, u urls.Parts) (text string, pathAt int) {
	text = strings.TrimPrefix(url[len(u.Scheme)+len("://"):len(u.Origin)+len(u.Path)], "www.")
	return text, len(text) - len(u.Path)
}

// Widen adds a seed's prefix, host and domain to the scope.
func Widen(known *facts.Set, url string, u urls.Parts) {
	text, pathAt := siteAndPath(url, u)
	known.Add(facts.Domain, urls.Domain(u.Host))
	known.Add(facts.Site, text[:pathAt])
	known.Add(facts.Folder, text[:pathAt+len(folderOf(u.Path))])
}

// folderOf gives a seed's prefix without its last slash. A last segment names a
// file if it has an extension that starts with a letter: /3.11 is a folder.
func folderOf(seedPath string) string {
	parent, last := path.Split(seedPath)
	ext := path.Ext(last)
	if isFile := len(ext) > 1 && ext[1]|0x20 >= 'a' && ext[1]|0x20 <= 'z'; last == "" || isFile {
		return strings.TrimSuffix(parent, "/")
	}
	return seedPath
}

// Refusal is why a link is not followed.
type Refusal uint8

// The refusals. The numbers are stored.
const (
	None Refusal = iota
	Outside
	NotIncluded
	Excluded
	TooDeep
	TooLong
	Repeats
	QueryVariants
	Subdomains
	Known
	FilterVariants
	LogsOut
	AddsToCart
)

// requisiteDepth lets a page at the greatest depth have its style sheets, and those their imports.
const requisiteDepth = 5

// Rules are the settings that bound a crawl, and the operator's patterns. They never change.
type Rules struct {
	crawl    settings.Crawl
	limits   settings.Limits
	include  []*regexp.Regexp
	exclude  []*regexp.Regexp    // those of crawl.exclude, then the operator's
	prefixes map[string][]string // of crawl.extra_scope: for each site, how a path and query may begin
	actions  actions.Filter
	standIn  *settings.StandIn // nil unless a folder is being audited
	digest   uint64
}

// New compiles the rules.
func New(cfg settings.Config, excludes []string) (*Rules, error) {
	c, l := cfg.Crawl, cfg.Limits
	r := &Rules{crawl: c, limits: l, actions: actions.NewFilter(&cfg), prefixes: map[string][]string{}, standIn: settings.StandInOf(cfg.Fetch)}
	var err error
	r.include, err = compile(c.Include)
	if err != nil {
		return nil, fmt.Errorf("crawl.include: %w", err)
	}
	r.exclude, err = compile(slices.Concat(c.Exclude, excludes))
	if err != nil {
		return nil, fmt.Errorf("crawl.exclude: %w", err)
	}
	for _, typed := range c.ExtraScope {
		url, err := urls.ParseTyped(typed)
		if err != nil {
			return nil, fmt.Errorf("crawl.extra_scope: %w", err)
		}
		r.prefixes[siteOf(url)] = append(r.prefixes[siteOf(url)], urls.Split(url).Target)
	}
	r.digest = urls.FingerprintString(fmt.Sprintf("%q %q %q %q %q %v", c.Scope, c.ExtraScope, c.Include, c.Exclude, excludes,
		[]any{c.MaxDepth, c.CheckLinks, l.URLLength, l.SegmentRepeats, l.QueryVariants, l.FilterVariants, l.Subdomains}))
	// Credentials are left out, since they differ between nodes, and `troupe why` may not have them.
	// A URL that was queued before they were set is judged again just before its request.
	if c.FollowActions {
		r.digest++
	}
	if r.limitsRequisites() { // otherwise the digest stays that of older releases, which spares their crawls a review
		r.digest += urls.FingerprintString(string(c.RequisiteScope))
	}
	return r, nil
}

// Digest differs between rules that may judge a link differently.
func (r *Rules) Digest() uint64 { return r.digest }

func compile(patterns []string) (compiled []*regexp.Regexp, err error) {
	for _, pattern := range patterns {
		re, err := regexp.Compile(pattern)
		if err != nil {
			return nil, err
		}
		compiled = append(compiled, re)
	}
	return compiled, nil
}

func firstMatch(patterns []*regexp.Regexp, url string) int {
	return slices.IndexFunc(patterns, func(re *regexp.Regexp) bool { return re.MatchString(url) })
}

// Bounds applies the rules that need no facts, so any node can apply them.
func (r *Rules) Bounds(url string, u urls.Parts, kind model.Kind, depth int) Refusal {
	switch {
	case len(url) > r.limits.URLLength:
		return TooLong
	case firstMatch(r.exclude, url) >= 0:
		return Excluded
	case r.TooDeep(kind, depth):
		return TooDeep
	case repeats(u.Path, r.limits.SegmentRepeats):
		return Repeats
	case kind == model.KindTask: // the user has spelt this request out
		return None
	}
	return [...]Refusal{actions.None: None, actions.LogOut: LogsOut, actions.AddToCart: AddsToCart}[r.actions.Of(u.Target)]
}

// TooDeep applies crawl.max_depth.
func (r *Rules) TooDeep(kind model.Kind, depth int) bool {
	if kind == model.KindRequisite {
		depth -= requisiteDepth
	}
	return depth > r.crawl.MaxDepth
}

func (r *Rules) inExtraScope(url string, u urls.Parts) bool {
	if len(r.prefixes) == 0 {
		return false
	}
	text, pathAt := siteAndPath(url, u)
	return slices.ContainsFunc(r.prefixes[text[:pathAt]], func(prefix string) bool { return strings.HasPrefix(u.Target, prefix) })
}

// Covers decides whether a page belongs to the crawl, given its partition's facts.
func (r *Rules) Covers(known *facts.Set, url string, u urls.Parts) Refusal {
	return r.covers(within(known, url, u, r.crawl.Scope) || r.inExtraScope(url, u), url)
}

// CoversListed is Covers for a page that a seed lists as a sitemap or feed: the page may be
// anywhere on a seed's site.
func (r *Rules) CoversListed(known *facts.Set, url string) Refusal {
	return r.covers(r.Touches(known, url), url)
}

func (r *Rules) covers(inScope bool, url string) Refusal {
	switch {
	case !inScope, r.leavesStandIn(url):
		return Outside
	case len(r.include) > 0 && firstMatch(r.include, url) < 0:
		return NotIncluded
	}
	return None
}

// SameSite reports whether two URLs have the same host and port, "www." aside.
func SameSite(a, b string) bool { return a != "" && b != "" && siteOf(a) == siteOf(b) }

func siteOf(url string) string {
	text, pathAt := siteAndPath(url, urls.Split(url))
	return text[:pathAt]
}

// Touches reports whether any page of url's host could be in scope.
func (r *Rules) Touches(known *facts.Set, url string) bool {
	if r.crawl.Scope == settings.ScopePrefix {
		return within(known, url, urls.Split(url), settings.ScopeHost)
	}
	return within(known, url, urls.Split(url), r.crawl.Scope)
}

func within(known *facts.Set, url string, u urls.Parts, scope settings.Scope) bool {
	switch scope {
	case settings.ScopeAny:
		return true
	case settings.ScopeDomain:
		return known.Has(facts.Domain, urls.Domain(u.Host))
	}
	text, pathAt := siteAndPath(url, u)
	if scope == settings.ScopeHost {
		return known.Has(facts.Site, text[:pathAt])
	}
	for end := pathAt; end <= len(text); end++ {
		if end < len(text) && text[end] != '/' {
			continue
		}
		if known.Has(facts.Folder, text[:end]) {
			return true
		}
		if end == pathAt && !known.Has(facts.Site, text[:end]) {
			break // no folder of this site is in scope
		}
	}
	return false
}

func repeats(urlPath string, limit int) bool {
	if strings.Count(urlPath, "/") <= limit {
		return false
	}
	counts := map[string]int{}
	for segment := range strings.SplitSeq(urlPath[1:], "/") {
		counts[segment]++
		if counts[segment] > limit {
			return true
		}
	}
	return false
}

// Explain puts a refusal of url into a sentence that names the setting.
func (r *Rules) Explain(why Refusal, url string) string {
	switch why {
	case Outside:
		return fmt.Sprintf("it is outside the scope: crawl.scope is %q, and neither a seed's %s nor crawl.extra_scope covers it", r.crawl.Scope, r.crawl.Scope)
	case NotIncluded:
		return "it matches none of the patterns in crawl.include"
	case Excluded:
		i := firstMatch(r.exclude, url)
		if i < 0 {
			return "it matches a pattern that has just been added"
		}
		if i >= len(r.crawl.Exclude) {
			return fmt.Sprintf("it matches %#q, a pattern of `troupe exclude`", r.exclude[i])
		}
		return fmt.Sprintf("it matches %q in crawl.exclude", r.exclude[i])
	case TooDeep:
		return fmt.Sprintf("it lies more links from a seed than crawl.max_depth (%d) allows", r.crawl.MaxDepth)
	case TooLong:
		return fmt.Sprintf("it is longer than limits.url_length (%d)", r.limits.URLLength)
	case Repeats:
		return fmt.Sprintf("its path repeats a segment more than limits.segment_repeats (%d) times", r.limits.SegmentRepeats)
	case QueryVariants:
		return fmt.Sprintf("its path has reached limits.query_variants (%d)", r.limits.QueryVariants)
	case FilterVariants:
		return fmt.Sprintf("it combines filters, and its path has reached limits.filter_variants (%d)", r.limits.FilterVariants)
	case LogsOut:
		return actions.LogOut.Explain()
	case AddsToCart:
		return actions.AddToCart.Explain()
	case Subdomains:
		return fmt.Sprintf("its domain has reached limits.subdomains (%d)", r.limits.Subdomains)
	}
	return "it is in scope, but no link to it has been found"
}
