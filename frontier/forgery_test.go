package frontier

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/explain"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// forgedTrust has the xxhash that format 2 used for the fact that h2.test may have a private address.
const forgedTrust = "http://h2.test/00000000000090137jIcHcy2a"

// privateHosts runs the crawl, and lists the hosts whose leases allowed a private address.
func (r *rig) privateHosts() (hosts []string) {
	for l := r.await(); l != nil; l = r.await() {
		if host := urls.Split(l.Url).Host; l.AllowPrivate && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
		r.Finish(r.now, r.web.answer(l))
	}
	slices.Sort(hosts)
	return hosts
}

func anyScope(c *settings.Config) { c.Crawl.Scope = settings.ScopeAny }

func TestALinkCannotPassForAFact(t *testing.T) {
	r := newRig(t, web{"h1/": page(forgedTrust, "h2/")}, anyScope, "h1/")
	r.expect("trusted hosts", r.privateHosts(), "h1.test")
}

func TestALinkCannotMakeAnotherCountAsSeen(t *testing.T) {
	colliding := func(*wire.Lease) *wire.Result {
		var links model.Links
		for _, url := range []string{long("a/decoy"), long("a/victim")} {
			links = links.Append(model.Link{URL: []byte(url), Fingerprint: urls.FingerprintString(long("a/victim")), Partition: urls.PartitionOf("a.test")})
		}
		return &wire.Result{Status: 200, Links: links}
	}
	fingerprints := map[uint64]bool{}
	for range 2 {
		r := newRig(t, web{"a/": colliding}, nil, "a/")
		r.run()
		r.expect("outcomes", r.lines(), "a/ 200, a/decoy 200, a/victim 200")
		fingerprints[r.admission.Of(r.table.Of("a.test")).Fingerprint(&queue.Entry{URL: long("a/victim")})] = true
	}
	if len(fingerprints) != 2 {
		t.Error("two crawls give a URL the same fingerprint, so a site can work it out")
	}
}

// The first release wrote facts-2.bin, with scope any. Its seeds were h1/d/, which linked to
// forgedTrust, h3/x/page and h5/known/; and h4/, which redirected to h5/known/. When they had
// all been fetched, h3/x/page was given as a seed too.
func TestTheFactsOfFormat2SurviveAndItsForgeriesDoNot(t *testing.T) {
	all, err := os.ReadFile("testdata/facts-2.bin")
	r := newRig(t, web{"h1/d/new": page("h1/d/", "h1/d/2", "h1/out", "h2/", "h3/x/page/2", "h3/y", "h5/known/2", "h5/other", "img:h2/i")}, nil)
	r.must(err)
	for op := range storage.Ops(all).All() {
		r.must(r.store.Commit(storage.Commit{Writes: []storage.Write{{Partition: model.Partition(op.Key[0]), Ops: op.Value}}}))
	}
	for range 2 { // the second load finds format 3
		r.crash()
		r.commit()
	}
	r.admission.Send(r.table.Of("h1.test"), &queue.Entry{URL: long("h1/d/new")})
	r.expect("trusted hosts", r.privateHosts(), "h1.test, h3.test")
	r.expect("outcomes", r.lines(), "h1/d/2 200, h1/d/new 200, h2/i 200 requisite, h3/x/page/2 200, h5/known/2 200")
	r.expectWhy("h1/d/", api.FateFinished, 200)
	r.expectWhy("h1/d/2", api.FateFinished, 200)
}

func TestADamagedBatchIsAcknowledgedAndCounted(t *testing.T) {
	var seeds Seeds
	seeds.Add(long("a/1"), true)
	seeds.Add(long("a/2"), true)
	whole := seeds.Batches()[0]
	for name, entries := range map[string][]byte{
		"cut short":           whole.Entries[:len(whole.Entries)-3],
		"a task without data": new(queue.Codec).Append(slices.Clone(whole.Entries), &queue.Entry{URL: long("a/3"), Seed: "s", Kind: model.KindTask}),
	} {
		r := newRig(t, nil, nil)
		taken := r.Receive(r.now, &wire.LinkBatch{Partition: whole.Partition, Entries: entries})
		r.run()
		r.crash()
		s := r.Report(r.now)
		if notes := explain.Notes(&s, r.cfg); !taken || s.DamagedBatches != 1 || r.count("a/1 200") != 1 || !strings.Contains(fmt.Sprint(notes), "links are missing") {
			t.Errorf("%s: taken %v, outcomes %v, notes %q", name, taken, r.lines(), notes)
		}
	}
}
