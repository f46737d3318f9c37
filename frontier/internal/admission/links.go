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
	for link := range model.Links(r.Links).All() {
		if to := a.partitions[link.Partition]; to != nil {
			a.prefetcher.Add(&to.seen, link.Fingerprint)
		}
	}
	a.prefetcher.Load()
	for link := range model.Links(r.Links).All() {
		if to := a.table.Direct(from, link.Partition); to != nil && a.Of(to).seen.Has(link.Fingerprint) && link.Kind != model.KindSitemap {
			continue
		}
		next := queue.Entry{URL: string(link.URL), Seed: e.Seed, Parent: e.URL, Depth: e.Depth + 1, Kind: link.Kind}
		if nested && link.Kind == model.KindRequisite {
			next.Flags = queue.Nested
		}
		if isSeedSitemap && (link.Kind == model.KindSitemap || scope.SameSite(next.URL, e.URL) || scope.SameSite(next.URL, e.Seed)) {
			next.Flags = queue.SeedListed
		}
		if link.Kind == model.KindSitemap {
			level := e.SitemapNesting() + 1
			if level > MaxSitemapNesting {
				from.Counts.Skipped.Depth++
				continue
			}
			next.Depth, next.More = e.Depth, &queue.More{Level: level}
		}
		a.send(from, link.Partition, &next)
	}
	for _, payload := range r.Tasks {
		a.followTask(from, e, payload)
	}
}

// followTask passes on a request that a program made while it processed the page e.
func (a *Admission) followTask(from *partition.State, e *queue.Entry, payload []byte) {
	var task model.Task
	if json.Unmarshal(payload, &task) != nil {
		return
	}
	next := queue.TaskEntry(&task, payload)
	if task.ID == "" { // a bare URL is the same page as a link to it
		next = queue.Entry{URL: task.URL}
	}
	next.Seed, next.Parent, next.Depth, next.Flags = e.Seed, e.URL, e.Depth+1, queue.Asked
	a.Send(from, &next)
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
	if len(listed) == 0 || e.Depth >= a.cfg.Crawl.MaxDepth || !a.rules.Touches(&a.Of(from).seen, urls.Split(e.URL)) {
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
