package auditcrawl

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/cmd/internal/inspect"
	"github.com/troupe-crawler/troupe/cmd/internal/report"
	"github.com/troupe-crawler/troupe/cmd/internal/statichost"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
)

// Crawl is what to crawl, and how.
type Crawl struct {
	Config  settings.Config // from [Settings], and checked
	Folder  string          // if set, it is crawled in place of the seeds
	Base    string          // where Folder will be published
	Offline bool
	Logger  *slog.Logger
	// Watch shows a node's progress until stop is called.
	Watch func(*actors.Node) (stop func())
}

// Ending is what a crawl left undone.
type Ending struct {
	Done, Queued int64
	WhyQueued    string // the reason and the remedy
	Notes        []string
	// Waiting is set if all that is queued is for failing hosts.
	Waiting report.WaitingHosts

	state *inspect.Crawl
}

// Close releases the crawl's folder.
func (e Ending) Close() error {
	if e.state == nil {
		return nil
	}
	return e.state.Close()
}

// Run crawls. If ctx ends, the crawl stops cleanly, and the Ending says so. The caller closes the Ending.
func (c Crawl) Run(ctx context.Context) (Ending, error) {
	cfg := forSite(c.Config)
	switch {
	case c.Folder != "":
		return c.runFolder(ctx, cfg)
	case c.Offline:
		cfg = offline(cfg)
	}
	return c.runNode(ctx, cfg)
}

// runFolder reads the folder at full speed. A second run then requests, politely, the links that the first has turned away.
func (c Crawl) runFolder(ctx context.Context, cfg settings.Config) (Ending, error) {
	folder, err := statichost.Open(c.Folder, c.Base)
	if err != nil {
		return Ending{}, err
	}
	defer folder.Close()
	seeds, err := folder.Seeds()
	if err != nil {
		return Ending{}, err
	}
	if len(seeds) == 0 {
		return Ending{}, fmt.Errorf("no page was read: %s has no HTML file; build the site first, or name the folder that it is built into", c.Folder)
	}
	if seeds = wanted(seeds, cfg.Crawl); len(seeds) == 0 {
		return Ending{}, fmt.Errorf("no page was read: --include and --exclude leave no file of %s; they are matched against URLs under %s", c.Folder, c.Base)
	}
	cfg = forFolder(cfg, c.Base, seeds, folder.StandIn())
	ending, err := c.runNode(ctx, atFullSpeed(cfg, c.Offline))
	if err != nil || c.Offline || ending.Queued > 0 {
		return ending, err
	}
	if ctx.Err() != nil {
		return ending, errors.New("interrupted before the outside links were checked")
	}
	return c.runNode(ctx, cfg)
}

func (c Crawl) runNode(ctx context.Context, cfg settings.Config) (Ending, error) {
	cfg.Output.Upload = "" // the report reads this folder, and the bucket is another crawl's
	node, err := actors.New(cfg, actors.Options{Logger: c.Logger})
	if err != nil {
		return Ending{}, err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	go stopForWaitingHosts(running, node, cfg.Crawl.Seeds, stop)
	stopWatching := c.Watch(node)
	runErr := node.Run(running)
	stopWatching()
	if runErr != nil && !errors.Is(runErr, actors.ErrUnreachable) && !errors.Is(runErr, actors.ErrWaiting) {
		return Ending{}, runErr
	}
	asking, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	final, err := node.Status(asking)
	if err != nil {
		return Ending{}, err
	}
	ending := Ending{Done: final.Done, Queued: final.Queued, WhyQueued: whyQueued(ctx, cfg, final, runErr), Notes: skipNotes(final.Skipped)}
	stoppedWaiting := ctx.Err() == nil && running.Err() != nil
	if final.Queued == 0 || !stoppedWaiting && (!errors.Is(runErr, actors.ErrWaiting) || final.Backlog.Failing < final.Queued) {
		return ending, nil
	}
	ending.state, err = inspect.Open(cfg)
	ending.Waiting = waitingHosts{ending.state}
	return ending, err
}

func whyQueued(ctx context.Context, cfg settings.Config, s status.Status, runErr error) string {
	switch c := cfg.Crawl; {
	case ctx.Err() != nil:
		return "the audit was interrupted; run it again"
	case c.MaxPages > 0 && s.Done >= c.MaxPages:
		return "the page limit is reached; raise --max-pages"
	case c.MaxBytes > 0 && s.Bytes >= int64(c.MaxBytes):
		return "the limit on bytes is reached; raise crawl.max_bytes"
	case runErr != nil && s.Trouble == status.OwnOutage:
		return runErr.Error()
	case s.Backlog.Failing > 0 && len(s.Failing) > 0 && (runErr != nil || c.MaxDuration == 0):
		return fmt.Sprintf("%s stopped answering (%s); run the audit again when it is up, with a longer --delay if it was overloaded",
			s.Failing[0].Name, s.Failing[0].LastError)
	case s.Hosts[status.HostSpent] > 0:
		return "a host's page limit is reached; raise crawl.max_pages_per_host, or max_pages in its [[host]] table"
	case c.MaxDuration > 0:
		return "the time is over; raise --max-duration"
	}
	return "the crawl ended early; run the audit again with --dir, and ask `troupe status` why"
}

// skipNotes names the limits that kept links from being checked.
func skipNotes(s status.SkipCounts) (notes []string) {
	for _, skip := range []struct {
		links int64
		limit string
	}{
		{s.Depth, "--max-depth"}, {s.URLLength, "limits.url_length"}, {s.SegmentRepeats, "limits.segment_repeats"},
		{s.QueryVariants, "limits.query_variants or limits.filter_variants"}, {s.Subdomains, "limits.subdomains"},
		{s.Actions, "crawl.follow_actions"},
	} {
		if skip.links > 0 {
			notes = append(notes, fmt.Sprintf("%s not checked, because of %s.", english.Plural(int(skip.links), "link was", "links were"), skip.limit))
		}
	}
	return notes
}
