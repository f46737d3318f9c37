package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/cmd/internal/inspect"
	"github.com/troupe-crawler/troupe/internal/api"
)

func (a *app) retryCommand() *cobra.Command {
	command := &cobra.Command{Use: "retry", Short: "Queue the failed URLs again, whether the crawl runs or not", Args: takes()}
	flags := controlFlags(command)
	node := command.Flags().String("node", "", "after a disk is lost: queue every URL whose outcome the node `NAME` wrote")
	command.RunE = func(command *cobra.Command, _ []string) error {
		var queued int64
		var next string
		var postponed bool
		err := flags.reach(func(control api.Control) (err error) {
			queued, err = control.Retry(command.Context(), *node)
			return err
		}, func(crawl *inspect.Crawl) (err error) {
			if queued, postponed, err = crawl.Retry(command.Context(), *node); queued > 0 {
				next = ", for the next run"
			}
			return err
		})
		switch {
		case err != nil:
		case postponed:
			fmt.Fprintln(a.stdout, "The cluster is stopped. It queues the failed URLs again when it next runs with this node.")
		default:
			fmt.Fprintf(a.stdout, "Queued %s again%s.\n", render.Count(queued, "URL"), next)
		}
		return err
	}
	return command
}
