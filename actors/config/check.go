package config

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/internal/bucket"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/seeds"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/units"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// Check returns the first mistake in c as an [*Error], or nil.
func Check(c Config) error {
	if problem := check(c); problem != nil {
		return problem
	}
	return nil
}

func check(c Config) *Error {
	var k checker
	k.crawl(c.Crawl)
	k.politeness(c.Politeness)
	k.fetch(c.Fetch)
	k.limits(c.Limits)
	k.workers(c.Workers, c.Cluster)
	k.output(c.Output)
	k.extract(c.Extract)
	k.render(c.Render, c.Output)
	k.recrawl(c.Recrawl, c.Extract)
	k.admin(c.Admin)
	oneOf(&k, "log.format", c.Log.Format, settings.LogText, settings.LogJSON)
	oneOf(&k, "log.level", c.Log.Level, settings.LogDebug, settings.LogInfo, settings.LogWarn, settings.LogError)
	k.cluster(c.Cluster)
	k.hosts(c.Hosts)
	k.logins(c.Logins, c.Fetch.Cookies)
	k.tasks(c.Tasks)
	if c.Crawl.SeedsFile == "-" && c.Crawl.TasksFile == "-" {
		k.fail("crawl.tasks_file", "is standard input, and so is crawl.seeds_file", "name a file for one of them")
	}
	return k.first
}

// checker keeps the first mistake that a check reports.
type checker struct{ first *Error }

func (k *checker) fail(key, problem, remedy string) {
	if k.first == nil {
		k.first = &Error{Key: key, Problem: problem, Remedy: remedy}
	}
}

func is(value any) string {
	if d, ok := value.(time.Duration); ok {
		return "is " + units.Duration(d)
	}
	return fmt.Sprintf("is %#v", value)
}

func atLeast[T int | int64 | Size](k *checker, key string, value, least T) {
	if value < least {
		k.fail(key, is(value), fmt.Sprintf("use %d or more", least))
	}
}

func (k *checker) between(key string, value, least, most int) {
	if value < least || value > most {
		k.fail(key, is(value), fmt.Sprintf("use a number from %d to %d", least, most))
	}
}

func (k *checker) notNegative(key string, d time.Duration) {
	if d < 0 {
		k.fail(key, is(d), `use a duration of zero or more, such as "2s"`)
	}
}

func (k *checker) positive(key string, d time.Duration) {
	if d <= 0 {
		k.fail(key, is(d), `use a duration above zero, such as "30s"`)
	}
}

func oneOf[T ~string](k *checker, key string, value T, allowed ...T) {
	if slices.Contains(allowed, value) {
		return
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	last := len(names) - 1
	k.fail(key, is(value), "use "+strings.Join(names[:last], ", ")+" or "+names[last])
}

func (k *checker) pattern(key, pattern string) {
	if pattern == "" {
		k.fail(key, "is empty, and would match every URL", "give a regular expression, or remove it")
	} else if _, err := regexp.Compile(pattern); err != nil {
		k.fail(key, fmt.Sprintf("is '%s' (%v)", pattern, err), `use a regular expression in RE2 syntax, such as '\.pdf$'`)
	}
}

func (k *checker) crawl(c settings.Crawl) {
	for i, seed := range c.Seeds {
		if _, err := urls.ParseTyped(seed); err != nil {
			k.fail(indexed("crawl.seeds", i), fmt.Sprintf("is %q (%v)", withoutPassword(seed), err), "use a URL such as https://example.org/")
		}
	}
	if c.Dir == "" {
		k.fail("crawl.dir", "is empty", `name a folder, such as "crawl"`)
	}
	oneOf(k, "crawl.scope", c.Scope, ScopePrefix, ScopeHost, ScopeDomain, ScopeAny)
	if c.RequisiteScope != "" { // a program may build its Crawl without this key
		oneOf(k, "crawl.requisite_scope", c.RequisiteScope, ScopePrefix, ScopeHost, ScopeDomain, ScopeAny)
	}
	for i, prefix := range c.ExtraScope {
		if _, err := urls.ParseTyped(prefix); err != nil {
			k.fail(indexed("crawl.extra_scope", i), fmt.Sprintf("is %q (%v)", withoutPassword(prefix), err), "use the start of a URL, such as https://cdn.example.org/files/")
		} else if strings.Contains(prefix, "*") {
			k.fail(indexed("crawl.extra_scope", i), is(prefix), "remove the *: every URL that begins with the prefix is in scope")
		}
	}
	for i, pattern := range c.Include {
		k.pattern(indexed("crawl.include", i), pattern)
	}
	for i, pattern := range c.Exclude {
		k.pattern(indexed("crawl.exclude", i), pattern)
	}
	k.between("crawl.max_depth", c.MaxDepth, 0, math.MaxInt32)
	atLeast(k, "crawl.max_pages", c.MaxPages, 0)
	atLeast(k, "crawl.max_pages_per_host", c.MaxPagesPerHost, 0)
	k.notNegative("crawl.max_duration", c.MaxDuration)
	atLeast(k, "crawl.max_bytes", c.MaxBytes, 0)
	for i, name := range c.DropParams {
		if name == "" || strings.ContainsAny(name, "?&=; ") {
			k.fail(indexed("crawl.drop_params", i), is(name), `use one parameter's name, such as "sid" or "utm_*"`)
		}
	}
}

func (k *checker) politeness(p settings.Politeness) {
	k.notNegative("politeness.delay", p.Delay)
	if !(p.LatencyFactor >= 0 && p.LatencyFactor <= 1000) {
		k.fail("politeness.latency_factor", is(p.LatencyFactor), "use a number from 0 to 1000")
	}
	k.notNegative("politeness.max_crawl_delay", p.MaxCrawlDelay)
	k.notNegative("politeness.max_retry_after", p.MaxRetryAfter)
	atLeast(k, "politeness.per_address", p.PerAddress, 1)
	k.positive("politeness.robots_ttl", p.RobotsTTL)
}

func (k *checker) limits(l settings.Limits) {
	atLeast(k, "limits.page_size", l.PageSize, 1)
	atLeast(k, "limits.download_size", l.DownloadSize, 0)
	atLeast(k, "limits.head_size", l.HeadSize, 1000)
	atLeast(k, "limits.buffered", l.Buffered, 1_000_000)
	atLeast(k, "limits.extract_memory", l.ExtractMemory, 1_000_000)
	k.positive("limits.extract_time", l.ExtractTime)
	k.between("limits.redirects", l.Redirects, 0, 100)
	atLeast(k, "limits.url_length", l.URLLength, 1)
	atLeast(k, "limits.segment_repeats", l.SegmentRepeats, 1)
	atLeast(k, "limits.links_per_page", l.LinksPerPage, 1)
	atLeast(k, "limits.query_variants", l.QueryVariants, 1)
	atLeast(k, "limits.filter_variants", l.FilterVariants, 1)
	atLeast(k, "limits.subdomains", l.Subdomains, 1)
	atLeast(k, "limits.remembered_links", l.RememberedLinks, 0)
	atLeast(k, "limits.seen_memory", l.SeenMemory, 1000)
	mediaType := regexp.MustCompile(`^[a-z0-9.+_-]+/(\*|[a-z0-9.+_-]+)$`)
	for key, name := range entries("limits.by_type", l.ByType) {
		if !mediaType.MatchString(name) {
			k.fail(key, "is not a content type", `use one in lower case, such as "application/pdf" or "video/*"`)
		}
		atLeast(k, key, l.ByType[name], 0)
	}
}

func (k *checker) workers(w settings.Workers, cluster settings.Cluster) {
	k.between("workers.count", w.Count, 0, 4096)
	if w.Count == 0 && (cluster.Listen == "" || cluster.WorkerOnly) {
		k.fail("workers.count", "is 0, so nothing would fetch", "use 1 or more; 0 is for a cluster's runner that has remote Workers")
	}
	k.between("workers.slots", w.Slots, 1, 65536)
	if w.MailboxDepth != 0 && (w.MailboxDepth < w.Slots || w.MailboxDepth > 1<<20) {
		k.fail("workers.mailbox_depth", is(w.MailboxDepth),
			fmt.Sprintf("use a number from workers.slots (%d) to %d, or 0 for twice the slots", w.Slots, 1<<20))
	}
}

func (k *checker) output(o settings.Output) {
	if len(o.Formats) == 0 {
		k.fail("output.formats", "is empty, so nothing would be kept", `use ["jsonl"], ["warc"] or both`)
	}
	for i, format := range o.Formats {
		oneOf(k, indexed("output.formats", i), format, JSONL, WARC)
		if slices.Contains(o.Formats[:i], format) {
			k.fail("output.formats", fmt.Sprintf("has %q twice", format), "give each format once")
		}
	}
	atLeast(k, "output.rotate_size", o.RotateSize, 1)
	if o.RotateAfter != 0 && o.RotateAfter < time.Second {
		k.fail("output.rotate_after", fmt.Sprintf("is %v", o.RotateAfter), `use a second or more, such as "1h", or "0s" to seal by size alone`)
	}
	if _, err := bucket.Parse(o.Upload); o.Upload != "" && err != nil {
		k.fail("output.upload", "is not a bucket's address: "+err.Error(), `use the form "s3://bucket/prefix"`)
	}
	atLeast(k, "output.min_free", o.MinFree, 0)
}

func (k *checker) recrawl(r settings.Recrawl, e settings.Extract) {
	oneOf(k, "recrawl.compare", cmp.Or(r.Compare, CompareBytes), CompareBytes, CompareContent) // a program may set the whole table without it
	if r.Compare == CompareContent && !e.Text && !e.Markdown && e.Items.Selector == "" && len(e.Fields)+len(e.Facts)+len(e.Rules)+len(e.Tables) == 0 {
		k.fail("recrawl.compare", `is "content", but nothing is extracted`, "set extract.text = true, or another key of [extract]")
	}
	k.positive("recrawl.min_interval", r.MinInterval)
	if r.MaxInterval < r.MinInterval {
		k.fail("recrawl.max_interval", is(r.MaxInterval), "use at least recrawl.min_interval, which "+is(r.MinInterval))
	}
}

func (k *checker) tasks(tasks []model.Task) {
	named := make(map[string]int)
	for i, task := range tasks {
		if _, err := seeds.Normalize(task); err != nil {
			k.fail(indexed("task", i), "is not a request that can be sent", err.Error())
		}
		if secret := task.Token + task.Password; strings.HasPrefix(secret, "env:") || strings.HasPrefix(secret, "file:") {
			k.fail(indexed("task", i), "has a token or password that would be sent as it is written", "name the secret in a [[host]] table instead")
		}
		if earlier, taken := named[task.ID]; taken && task.ID != "" {
			k.fail(indexed("task", i)+".id", "is also the id of "+indexed("task", earlier), "give each task its own id")
		}
		named[task.ID] = i
	}
}
