package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/cmd/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "demo",
		Short: "Crawl a built-in site on this machine, into a new folder",
		Args:  takes(),
	}
	size := command.Flags().Int("nodes", 1, "run a cluster of `N` nodes on loopback")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *size < 1 || *size > demo.MaxNodes {
			return usagef("--nodes is %d; use 1 to %d", *size, demo.MaxNodes)
		}
		setup, err := demo.Start(".", *size)
		if err != nil {
			return err
		}
		defer setup.Close()
		return a.runDemo(command.Context(), setup)
	}
	return command
}

func (a *app) runDemo(ctx context.Context, setup *demo.Demo) error {
	first := setup.Nodes[0]
	seed, logger := first.Crawl.Seeds[0], a.logger(first.Log)
	ctx, release := a.interruptible(ctx, func() { announceStop(logger) })
	defer release()
	run := render.Run{Output: outputOf(first)}
	if len(setup.Nodes) == 1 {
		fmt.Fprintf(a.stderr, "Crawling a built-in site at %s\n", seed)
	} else {
		fmt.Fprintf(a.stderr, "Crawling %d built-in sites with a cluster of %d nodes\n", len(first.Crawl.Seeds), len(setup.Nodes))
		run.Output = filepath.Join(setup.Dir, "node-*", "output")
	}

	began := time.Now()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	var nodes []*actors.Node
	var dirs []string
	for _, cfg := range setup.Nodes {
		opts := a.opts
		opts.Logger = a.logger(cfg.Log)
		if cfg.Cluster.Name != "" {
			opts.Logger = opts.Logger.With("at", cfg.Cluster.Name)
		}
		node, err := actors.New(cfg, opts)
		if err != nil {
			cancel()
			_ = group.Wait()
			return err
		}
		nodes, dirs = append(nodes, node), append(dirs, cfg.Crawl.Dir)
		group.Go(func() error { return node.Run(ctx) })
	}
	stopWatching := a.watch(nodes[0], logger)
	err := group.Wait()
	stopWatching()
	run.Took = time.Since(began)
	if len(nodes) > 1 {
		run.Shares = shares(setup, nodes)
	}
	a.summarise(nodes[0], err, run)
	if err != nil {
		return err
	}

	fmt.Fprintf(a.stderr, "\nNext:\n  %s report %s\n  %[1]s export %[2]s --format markdown --out %s\n",
		a.name, strings.Join(dirs, " "), filepath.Join(setup.Dir, "pages"))
	if len(nodes) == 1 {
		fmt.Fprintf(a.stderr, "  %s why --dir %s %s%s\n", a.name, setup.Dir, seed, demo.Forbidden)
	}
	return nil
}

// shares asks each node how many requests it made. After the run, a node knows only its own count.
func shares(setup *demo.Demo, nodes []*actors.Node) (all []string) {
	for i, node := range nodes {
		status, _ := node.Status(context.Background()) // a node that failed is left out
		for _, n := range status.Nodes {
			if n.Name == setup.Nodes[i].Cluster.Name {
				all = append(all, fmt.Sprintf("%d by %s", n.Successes+n.Failures, n.Name))
			}
		}
	}
	return all
}
