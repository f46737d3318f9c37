package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/cmd/internal/inspect"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/units"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// savedForCluster follows a change to a stopped node of a cluster.
const savedForCluster = "Saved. Every node applies the change when the cluster next runs with this node."

func (a *app) hostCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "host NAME",
		Short: "Show a host, slow it down or block it, whether the crawl runs or not",
		Args:  takes("a host's name"),
	}
	q := newQuestion(a, command, render.Host)
	delay := command.Flags().String("delay", "", "set the `WAIT` between requests to the host; \"default\" resets it")
	block := command.Flags().Bool("block", false, "send the host no more requests; its URLs stay queued")
	unblock := command.Flags().Bool("unblock", false, "undo --block")
	command.MarkFlagsMutuallyExclusive("block", "unblock")
	command.RunE = func(command *cobra.Command, args []string) error {
		url, err := urls.ParseTyped(args[0])
		if err != nil {
			return usagef("%w; give a host's name, such as example.org", err)
		}
		name := urls.Split(url).Host
		var change api.HostChange
		if *block || *unblock {
			change.Blocked = block
		}
		if command.Flags().Changed("delay") {
			change.DelayMS, err = delayMS(*delay)
			if err != nil {
				return err
			}
		}
		if change == (api.HostChange{}) {
			return q.ask(func(crawl api.Inspector) (status.HostInfo, error) { return crawl.Host(command.Context(), name) })
		}
		var host *status.HostInfo
		err = q.flags.reach(func(control api.Control) error {
			changed, err := control.SetHost(command.Context(), name, change)
			host = &changed
			return err
		}, func(crawl *inspect.Crawl) (err error) {
			host, err = crawl.SetHost(name, change)
			if err == nil && crawl.Clustered() {
				fmt.Fprintln(a.stderr, savedForCluster)
			}
			return err
		})
		if err != nil || host == nil {
			return err
		}
		return q.print(*host)
	}
	return command
}

func delayMS(text string) (*int64, error) {
	if text == "default" {
		return new(int64(-1)), nil
	}
	delay, err := units.ParseDuration(text)
	if err != nil || delay < 0 {
		return nil, usagef("--delay is %q; use a duration of zero or more, such as 5s, or \"default\"", text)
	}
	return new(delay.Milliseconds()), nil
}
