// Package fetch turns one lease into one result: a request in, a parsed page out.
//
// It makes exactly one request for a lease. It follows no redirect, tries nothing
// again and keeps no cookie: that, like politeness and robots.txt, is for the
// frontier to decide. Start with [Fetcher.Fetch], and then
// exchange.fetch, which lists the steps of a request.
package fetch

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"slices"
	"sync"

	"github.com/troupe-crawler/troupe/fetch/internal/buffer"
	"github.com/troupe-crawler/troupe/fetch/internal/page"
	"github.com/troupe-crawler/troupe/fetch/internal/transport"
	"github.com/troupe-crawler/troupe/internal/coding"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Hooks are a program's own steps around a request. Either may be nil. Each gets
// its own copy of its argument, which is not touched again after an error.
type Hooks struct {
	// Before may change a request's method, headers, cookies, body, credentials and
	// query, but not its origin or path. It is not called for robots.txt, nor for a rendered page's subrequests.
	Before func(ctx context.Context, request *model.Task) (send bool, err error)
	// Process sees every final answer, but for robots.txt, subrequests and unchanged pages.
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
	minRate    float64 // bytes per second; see settings.MinRate

	hosts      *hosts
	logins     map[string]*login // by URL
	rules      bodyRules
	dropParams *urls.ParamFilter
	transport  *transport.Transport
	budget     *buffer.Budget
	decoder    *coding.Decoder
	parser     *page.Parser
	archiver   *archiver
	partials   partials
	rendered   renderRules
	browser    *renderer // nil while rendering is off, and on a node without a browser
	// running bounds the requests, so that their files leave some for the store. It is nil if the Workers' slots do that already.
	running   chan struct{}
	faults    faultLog
	exchanges sync.Pool
}

// New reads the secrets and the CA file that the settings name.
func New(o Options) (*Fetcher, error) { return newFetcher(o, transport.SystemLookup) }

func newFetcher(o Options, lookup transport.Lookup) (*Fetcher, error) {
	cfg := o.Config
	hosts, err := newHosts(cfg)
	if err != nil {
		return nil, err
	}
	logins, err := newLogins(cfg.Logins)
	if err != nil {
		return nil, err
	}
	parser, err := page.New(cfg)
	if err != nil {
		return nil, err
	}
	rendered, err := newRenderRules(cfg.Render)
	if err != nil {
		return nil, err
	}
	connections, err := transport.New(cfg, lookup)
	if err != nil {
		return nil, err
	}
	budget := buffer.NewBudget(int64(cfg.Limits.Buffered), o.SpoolDir)
	log := cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	var running chan struct{}
	most := transport.MaxRequests()
	if most < cfg.Workers.Count*cfg.Workers.Slots {
		running = make(chan struct{}, most)
	}
	if most < cfg.Fetch.MaxConnections {
		log.Warn("the limit on open files allows fewer connections than fetch.max_connections; raise it with `ulimit -n`, or LimitNOFILE under systemd",
			"max_connections", cfg.Fetch.MaxConnections, "allowed", most)
	}
	f := &Fetcher{
		running: running, rendered: rendered, logins: logins,
		cfg: cfg, hooks: o.Hooks, log: log,
		writesWARC: slices.Contains(cfg.Output.Formats, settings.WARC),
		minRate:    float64(settings.MinRate(cfg.Fetch)),
		dropParams: urls.NewParamFilter(cfg.Crawl.DropParams),
		hosts:      hosts, rules: bodyRules{newLimits(cfg.Limits), parser}, transport: connections,
		budget: budget, decoder: coding.NewDecoder(), parser: parser, archiver: newArchiver(budget, cfg.Output.Deduplicate),
	}
	f.browser, err = newRenderer(f, o.SpoolDir)
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Fetch makes the lease's request. Just before it writes the request it calls permitted,
// unless that is nil. The result is cancelled if permitted returns false, if ctx ends, or if
// the server's address has too many requests open; RetryAfter then says when to try again.
// It is also cancelled, with OwnFault set, if a fault of this machine stopped the request.
// A panic becomes this URL's error. The caller owns the file that the result's Spool names.
func (f *Fetcher) Fetch(ctx context.Context, lease *wire.Lease, permitted func() bool) (result *wire.Result) {
	result = &wire.Result{Lease: lease.GetId(), Unsent: true}
	if f.running != nil {
		select {
		case f.running <- struct{}{}:
			defer func() { <-f.running }()
		case <-ctx.Done(): // the exchange ends at once
		}
	}
	kind := model.Kind(lease.GetKind())
	x := f.begin(job{
		ctx: ctx, lease: lease, kind: kind, archive: f.writesWARC,
		visit:   f.writesWARC || f.cfg.Recrawl.Enabled || f.cfg.Recrawl.Compare == settings.CompareContent || lease.GetLast() != nil,
		process: f.hooks.Process != nil && kind != model.KindRobots && kind != model.KindSubrequest,
	}, result)
	defer x.end()
	if kind == model.KindLogin {
		x.job = job{ctx: ctx, lease: lease, kind: kind}
		defer x.hideSecrets()
	}
	x.report(x.fetch(permitted))
	return result
}

// Replay parses a stored HTTP response as Fetch would, without network, hooks or WARC.
// Of a body that was stored cut short, it parses what there is.
func (f *Fetcher) Replay(url string, response io.Reader) (result *wire.Result) {
	result = &wire.Result{}
	x := f.begin(job{ctx: context.Background(), lease: &wire.Lease{Url: url}}, result)
	defer x.end()
	x.report(x.replay(response))
	return result
}

// Browser returns what renders this node's pages, or nil if it renders none.
func (f *Fetcher) Browser() rendering.Browser {
	if f.browser == nil {
		return nil
	}
	return f.browser
}

// Close closes the connections that are kept alive, ends the browser, and frees the reader of PDF files.
func (f *Fetcher) Close() {
	if f.browser != nil {
		f.browser.browser.Close()
	}
	f.partials.drop(func(string, *partial) bool { return true })
	f.transport.Close()
	f.parser.Close()
}
