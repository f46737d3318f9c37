package admission

import (
	"encoding/json"
	"strings"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// MaxSitemapNesting bounds indexes of indexes, which the protocol forbids and sites have anyway.
const MaxSitemapNesting = 5

// Follow passes on the links and tasks that the page e brought.
func (a *Admission) Follow(from *partition.State, e *queue.Entry, r *wire.Result) {
	if r.Nofollow {
		from.Counts.Skipped.Nofollow++
	}
	// A site that answers every missing image with a page would otherwise lead on from one to the next.
	nested := e.Kind == model.KindRequisite && len(r.Links) > 0 && !strings.Contains(strings.ToLower(r.ContentType), "text/css")
	isSeedSitemap := r.Sitemap && (a.Of(from).LeadsFromSeed(e) || a.Of(from).IsSeedListed(e))
	for _, payload := range r.NextPages { // before the links, one of which may lead to the same page at a greater depth
		a.followNextPage(from, e, payload)
	}
	hashes := a.hashLinks(r.Links)
	for link := range model.Links(r.Links).All() {
		n := name{keyed: hashes[0], unkeyed: link.Fingerprint}
		hashes = hashes[1:]
		to := a.table.Direct(from, link.Partition)
		if to != nil && link.Kind != model.KindSitemap && a.Of(to).seen.has(markURL, n) {
			continue
		}
		next := queue.Entry{URL: string(link.URL), Seed: e.Seed, Parent: e.URL, Depth: e.Depth + 1, Kind: link.Kind, Requisite: link.Requisite}
		if nested && link.Kind == model.KindRequisite {
			next.Flags = queue.Nested
		}
		if link.Requisite.Optional() && !nestRequisite(e, &next) {
			from.Counts.Skipped.Depth++
			continue
		}
		if link.Requisite == model.Module || link.Requisite == model.Import {
			passImportFolders(e, r, &next)
		}
		if isSeedSitemap && (link.Kind == model.KindSitemap || scope.SameSite(next.URL, e.URL) || scope.SameSite(next.URL, e.Seed)) {
			next.Flags = queue.SeedListed
		}
		if link.Kind == model.KindSitemap {
			level := e.Nesting() + 1
			if level > MaxSitemapNesting {
				from.Counts.Skipped.Depth++
				continue
			}
			next.Depth, next.More = e.Depth, &queue.More{Level: level}
		}
		if to != nil {
			a.admit(a.Of(to), &next, n)
		} else {
			a.forward(from, &next)
		}
	}
	for _, payload := range r.Tasks {
		a.followTask(from, e, payload)
	}
}

// hashLinks returns the keyed hash of each link, or 0 if its partition is not owned, and
// brings the links' slots in the seen sets into the processor's cache.
func (a *Admission) hashLinks(links model.Links) []uint64 {
	a.hashes = a.hashes[:0]
	for link := range links.All() {
		var hash uint64
		if to := a.partitions[link.Partition]; to != nil {
			hash = to.seen.key.hash(link.URL)
			to.seen.keyed.Prefetch(&a.prefetcher, hash)
		}
		a.hashes = append(a.hashes, hash)
	}
	a.prefetcher.Load()
	return a.hashes
}

// followTask passes on a request that a program made while it processed the page e.
func (a *Admission) followTask(from *partition.State, e *queue.Entry, payload []byte) {
	if next, ok := requestedBy(e, payload); ok {
		next.Depth, next.Flags = e.Depth+1, queue.Asked
		a.Send(from, &next)
	}
}

// followNextPage passes on the request that continues the paging of e. Paging is not depth. On e's own host it
// is free of the scope and of the limits on queries, while another host must be in scope, as for a link.
func (a *Admission) followNextPage(from *partition.State, e *queue.Entry, payload []byte) {
	next, ok := requestedBy(e, payload)
	if !ok {
		return
	}
	next.Depth, next.Paging = e.Depth, queue.NextPage
	if urls.Split(next.URL).Host == urls.Split(e.URL).Host {
		next.Flags = queue.Asked
	}
	a.Send(from, &next)
}

// requestedBy returns the entry for a model.Task as JSON that the page e has led to.
func requestedBy(e *queue.Entry, payload []byte) (_ queue.Entry, ok bool) {
	var task model.Task
	if json.Unmarshal(payload, &task) != nil {
		return queue.Entry{}, false
	}
	next := queue.TaskEntry(&task, payload)
	if task.ID == "" { // a bare URL is the same page as a link to it
		next = queue.Entry{URL: task.URL}
	}
	next.Seed, next.Parent = e.Seed, e.URL
	return next, true
}

// FollowSitemaps passes on the sitemaps of an origin whose robots.txt is first used for the page e.
func (a *Admission) FollowSitemaps(from *partition.State, o *partition.Origin, e *queue.Entry) {
	var listed []string
	if o.Robots.Rules != nil && a.cfg.Crawl.Sitemaps {
		listed = o.Robots.Rules.Sitemaps
	}
	if len(listed) == 0 && a.cfg.Crawl.ProbeSitemap {
		listed = []string{"/sitemap.xml"}
	}
	if len(listed) == 0 || e.Depth >= a.cfg.Crawl.MaxDepth || !a.rules.Touches(&a.Of(from).facts, e.URL) {
		return
	}
	var base urls.Base
	base.Reset(o.Name+"/robots.txt", nil)
	for _, href := range listed {
		if url, ok := base.Resolve(nil, []byte(href)); ok {
			a.Send(from, &queue.Entry{URL: string(url), Seed: e.Seed, Parent: o.Name + "/robots.txt", Depth: e.Depth, Kind: model.KindSitemap})
		}
	}
}
