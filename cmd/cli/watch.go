package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
)

// logger returns the program's own logger, or one to standard error.
func (a *app) logger(log settings.Log) *slog.Logger {
	if a.opts.Logger != nil {
		return a.opts.Logger
	}
	var level slog.Level
	_ = level.UnmarshalText([]byte(log.Level)) // Check allows only slog's own names
	if log.Format == settings.LogJSON {
		a.jsonLog = slog.New(slog.NewJSONHandler(a.stderr, &slog.HandlerOptions{Level: level}))
		return a.jsonLog
	}
	return slog.New(a.stderr.Handler(level))
}

// watch shows a node's progress until stop is called. It continues while the node stops.
func (a *app) watch(node *actors.Node, logger *slog.Logger) (stop func()) {
	live, period := a.stderr.IsTerminal() && a.jsonLog == nil, 10*time.Second
	if live {
		period = time.Second
		a.stderr.Progress("starting")
	}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		var logged status.Status
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			switch status, err := node.Status(ctx); {
			case err != nil: // the node logs its own trouble
			case live:
				a.stderr.Progress(render.Progress(status))
			case status.Counts != logged.Counts || status.State != logged.State || status.Trouble != logged.Trouble || len(status.Downloads) > 0:
				logger.Info("progress", render.Attrs(status)...)
				logged = status
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
		a.stderr.Progress("")
	}
}

func finalStatus(node *actors.Node) (status.Status, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	return node.Status(ctx)
}

// summarise prints how a run ended, unless the run failed before it had any outcome.
func (a *app) summarise(node *actors.Node, runErr error, run render.Run) {
	status, err := finalStatus(node)
	crawled := runErr == nil || errors.Is(runErr, actors.ErrUnreachable) || errors.Is(runErr, actors.ErrWaiting)
	switch {
	case err != nil, errors.Is(runErr, actors.ErrOtherCrawl), !crawled && status.Done == 0:
	case a.jsonLog != nil:
		if run.NothingToDo {
			status.Notes = append(render.NothingToDo(status, run), status.Notes...)
		}
		a.jsonLog.Info("summary", "state", status.State, "counts", status.Counts, "notes", status.Notes,
			"seconds", run.Took.Seconds(), "output", run.Output)
	default:
		run.Failed = runErr != nil
		fmt.Fprint(a.stderr, render.Summary(status, run))
	}
}
