// Package fetch turns one lease into one result: a request in, a parsed page out.
//
// It makes exactly one request for a lease. It follows no redirect, tries nothing
// again and keeps no cookie: that, like politeness and robots.txt, is for the
// frontier to decide. Start with [Fetcher.Fetch].
package fetch

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"runtime"
	"slices"
	"sync"

	"github.com/troupe-crawler/troupe/fetch/internal/coding"
	"github.com/troupe-crawler/troupe/fetch/internal/hold"
	"github.com/troupe-crawler/troupe/fetch/internal/page"
	"github.com/troupe-crawler/troupe/fetch/internal/transport"
	"github.com/troupe-crawler/troupe/fetch/internal/warc"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Hooks are a program's own steps around a request. Either may be nil. Each gets
// its own copy of its argument, which is not touched again after an error.
type Hooks struct {
	// Before may change a request's method, headers, cookies, body, credentials and
	// query, but not its origin or path. It is not called for robots.txt.
	Before func(ctx context.Context, request *model.Task) (send bool, err error)
	// Process sees every final answer, but for robots.txt and unchanged pages.
	Process func(ctx context.Context, page *model.Page) (items []model.Data, requests []model.Task, err error)
}

// Options configure a Fetcher.
type Options struct {
	Config   settings.Config
	SpoolDir string // for large bodies; by default the system's folder for temporary files
	Hooks    Hooks
	Logger   *slog.Logger
}

// Fetcher makes the requests of one node. It is safe for concurrent use.
type Fetcher struct {
	cfg        settings.Config
	hooks      Hooks
	log        *slog.Logger
	writesWARC bool

	hosts      *hosts
	limits     limits
	dropParams *urls.ParamFilter
	transport  *transport.Transport
	budget     *hold.Budget
	decoder    *coding.Decoder
	parser     *page.Parser
	warc       warc.Writer
	spooling   chan struct{} // turns at compressing a large body, each of which holds a compressor for long
	exchanges  sync.Pool
}

// New reads the secrets and the CA file that the settings name.
func New(o Options) (*Fetcher, error) { return newFetcher(o, transport.SystemLookup) }

func newFetcher(o Options, lookup transport.Lookup) (f *Fetcher, err error) {
	cfg := o.Config
	f = &Fetcher{
		cfg: cfg, hooks: o.Hooks, log: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		writesWARC: slices.Contains(cfg.Output.Formats, settings.WARC),
		limits:     newLimits(cfg.Limits),
		dropParams: urls.NewParamFilter(cfg.Crawl.DropParams),
		budget:     hold.NewBudget(int64(cfg.Limits.Buffered), o.SpoolDir),
		decoder:    coding.NewDecoder(),
		spooling:   make(chan struct{}, runtime.GOMAXPROCS(0)+1),
	}
	if f.hosts, err = newHosts(cfg); err != nil {
		return nil, err
	}
	if f.parser, err = page.New(cfg); err != nil {
		return nil, err
	}
	if f.transport, err = transport.New(cfg, lookup); err != nil {
		return nil, err
	}
	return f, nil
}

// Fetch makes the lease's request. It asks permitted, unless that is nil, just before
// it writes. A no, like the end of ctx, gives a cancelled result; so does an address
// with no room, and RetryAfter then says when to come back. A panic becomes
// this URL's error. The caller owns the file that the result's Spool names.
func (f *Fetcher) Fetch(ctx context.Context, lease *wire.Lease, permitted func() bool) (result *wire.Result) {
	result = &wire.Result{Lease: lease.GetId(), Unsent: true}
	x := f.begin(ctx, lease, result)
	defer x.end()
	x.archive, x.process = f.writesWARC, f.hooks.Process != nil && x.kind != model.KindRobots
	x.visits = f.writesWARC || f.cfg.Recrawl.Enabled || lease.GetLast() != nil
	x.report(x.fetch(permitted))
	return result
}

// Replay parses a stored HTTP response as Fetch would, without network, hooks or WARC.
// Of a body that was stored cut short, it parses what there is.
func (f *Fetcher) Replay(url string, response io.Reader) (result *wire.Result) {
	result = &wire.Result{}
	x := f.begin(context.Background(), &wire.Lease{Url: url}, result)
	defer x.end()
	x.report(x.replay(response))
	return result
}

// Close closes the connections that are kept alive.
func (f *Fetcher) Close() { f.transport.Close() }
