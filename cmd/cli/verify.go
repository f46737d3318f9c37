package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/cmd/internal/inspect"
	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/cmd/internal/verify"
	"github.com/troupe-crawler/troupe/internal/lastrun"
	"github.com/troupe-crawler/troupe/persistence"
)

func (a *app) verifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "verify [DIR... | FILE.wacz]",
		Short: "Check that a crawl's output is whole and unchanged",
		Long: "Check a crawl's output: each sealed file's size and SHA-256, each WARC record's digests, each index line,\n" +
			"each revisit's original, and the number of outcomes. It names what is wrong, and then exits with 3.\n" +
			"For a cluster, name every node's folder, or s3://bucket/prefix. Of a WACZ file, it checks the SHA-256 of each entry.",
		Example: fmt.Sprintf("  %[1]s verify\n  %[1]s verify crawl /mnt/older-files\n  %[1]s verify site.wacz", a.name),
	}
	flags := crawlFlags(command)
	command.RunE = func(command *cobra.Command, dirs []string) error {
		cfg, err := flags.merged()
		if err != nil {
			return err
		}
		o := verify.Options{
			Dirs:  dirsOr(command, dirs, cfg),
			Fault: func(text string) { fmt.Fprintf(a.stdout, "fault: %s\n", outputs.Line(text)) },
			Note:  func(text string) { fmt.Fprintf(a.stdout, "note: %s\n", outputs.Line(text)) },
		}
		if len(dirs) == 1 && strings.EqualFold(filepath.Ext(dirs[0]), ".wacz") {
			return a.verifyWACZ(command.Context(), dirs[0], o.Fault)
		}
		o.States = readStates(o.Dirs, o.Note)
		var s verify.Summary
		err = a.produce(command.Context(), "", func(ctx context.Context) (err error) {
			s, err = verify.Run(ctx, o)
			return err
		})
		switch {
		case err != nil:
			return err
		case s.Faults > 0:
			return faultsError{fmt.Errorf("the output has %s", render.Count(s.Faults, "fault"))}
		}
		fmt.Fprintf(a.stdout, "No faults in %s: %s, %s, %s, %s.\n", render.Count(s.Files, "file"), render.Count(s.Records, "WARC record"),
			render.Count(s.Revisits, "revisit"), render.Count(s.IndexLines, "index line"), render.Count(s.Outcomes, "JSONL line"))
		return nil
	}
	return command
}

func (a *app) verifyWACZ(ctx context.Context, path string, fault func(string)) error {
	var s verify.Summary
	err := a.produce(ctx, "", func(ctx context.Context) (err error) {
		s, err = verify.WACZ(ctx, path, fault)
		return err
	})
	switch {
	case err != nil:
		return err
	case s.Faults > 0:
		return faultsError{fmt.Errorf("%s has %s", path, render.Count(s.Faults, "fault"))}
	}
	fmt.Fprintf(a.stdout, "No faults in %s: the SHA-256 of %s is as listed.\n", path, render.Count(s.Files, "file"))
	return nil
}

// readStates reads the count of outcomes from each of dirs that has a state. A copy of the output alone has none.
func readStates(dirs []string, note func(string)) (states []verify.State) {
	for _, dir := range dirs {
		if filepath.Base(dir) == "output" {
			dir = filepath.Dir(filepath.Clean(dir))
		}
		if _, err := os.Stat(filepath.Join(dir, "state")); err != nil {
			continue
		}
		state, err := readState(dir)
		switch {
		case errors.Is(err, persistence.ErrLocked):
			note("the number of outcomes is not compared with the state in " + dir + ", because the crawl is running")
		case err != nil:
			note(fmt.Sprintf("the number of outcomes is not compared with the state in %s: %v", dir, err))
		default:
			states = append(states, state)
		}
	}
	return states
}

func readState(dir string) (verify.State, error) {
	cfg := config.Default()
	cfg.Crawl.Dir = dir
	cfg, err := lastrun.Settings(cfg)
	if err != nil {
		return verify.State{}, err
	}
	crawl, err := inspect.Open(cfg)
	if err != nil {
		return verify.State{}, err
	}
	id, outcomes, err := crawl.CountOutcomes()
	return verify.State{Dir: dir, NodeID: id, Outcomes: outcomes}, errors.Join(err, crawl.Close())
}
