// Package cli is Troupe's command line: flags, subcommands, signals and progress.
//
// It only wires: package actors crawls, and actors/config says what is valid.
// A program with its own pipeline gets every command from one call to [Main].
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/console"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/crash"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/version"
)

const (
	exitOK = iota
	exitFailed
	exitUsage
	exitFaults
	exitWaiting
)

// Main runs the command that the process's arguments name, and exits with its code.
// Every node that it starts is given opts.
func Main(opts actors.Options) {
	paceCollector()
	a := &app{
		name:  strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"),
		stdin: os.Stdin, stdout: os.Stdout, stderr: console.New(os.Stderr), opts: opts,
	}
	crash.Prepare(a.name + ": a file could not be written or read (SIGBUS); if the disk under crawl.dir is full, " + storage.MakeRoom + "\n")
	os.Exit(a.execute(context.Background(), os.Args[1:]))
}

// app is what the commands share.
type app struct {
	name   string
	stdin  io.Reader
	stdout io.Writer
	stderr *console.Console
	opts   actors.Options
	// jsonLog is set once standard error must hold nothing but JSON.
	jsonLog *slog.Logger
	// temporaryDir is removed if a second signal ends the process. It is set before interruptible is called.
	temporaryDir string
}

func (a *app) execute(ctx context.Context, args []string) int {
	root := &cobra.Command{
		Use:   a.name,
		Short: "A web crawler that loses nothing and is never rude",
		Example: fmt.Sprintf("  %[1]s demo                           crawl a built-in site\n"+
			"  %[1]s run https://example.org/docs/  crawl a real one; run it again to resume", a.name),
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("troupe {{.Version}}\n")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Crawl:", []*cobra.Command{a.runCommand(), a.auditCommand(), a.demoCommand(), a.tryCommand(), a.initCommand(), a.checkCommand()}},
		{"Ask a crawl, running or stopped:", []*cobra.Command{a.statusCommand(), a.whyCommand(), a.hostCommand(), a.taskCommand(), a.healthCommand()}},
		{"Steer a crawl:", []*cobra.Command{a.addCommand(), a.pauseCommand(), a.resumeCommand(), a.stopCommand(), a.excludeCommand(), a.retryCommand()}},
		{"Use the output:", []*cobra.Command{a.exportCommand(), a.reportCommand(), a.verifyCommand()}},
		{"Run a cluster:", []*cobra.Command{a.secretCommand(), a.forgetCommand(), a.recoverCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(a.versionCommand())
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)

	// An error that comes before a command has begun is in its arguments.
	begun := false
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		err := command.ValidateFlagGroups()
		begun = err == nil
		return err
	}
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	switch {
	case begun:
	case command == root && len(args) > 0 && strings.Contains(args[0], "://"):
		err = usagef("a command is missing; to crawl a site, use `%s run URL`", a.name)
	default:
		err = usagef("%s\nSee `%s --help`", strings.TrimSpace(err.Error()), command.CommandPath())
	}
	if a.jsonLog != nil {
		a.jsonLog.Error(err.Error(), "exit", exitCode(err))
	} else {
		fmt.Fprintf(a.stderr, "%s: %s\n", a.name, console.CleanLines(err.Error()))
	}
	return exitCode(err)
}

// usageError is a mistake in what the user typed.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// faultsError says that report or verify found faults.
type faultsError struct{ error }

func exitCode(err error) int {
	switch {
	case errors.As(err, new(usageError)), errors.As(err, new(*config.Error)),
		errors.Is(err, actors.ErrOtherCrawl), errors.Is(err, api.ErrInvalid):
		return exitUsage
	case errors.As(err, new(faultsError)):
		return exitFaults
	case errors.Is(err, actors.ErrWaiting):
		return exitWaiting
	}
	return exitFailed
}

// repeatedSignalWindow is the time within which a repeated SIGTERM counts as the first. The program
// timeout sends its signal twice: to its child, and then to the whole process group.
const repeatedSignalWindow = 100 * time.Millisecond

// interruptible returns a context that the first SIGINT or SIGTERM cancels, after
// a call of announce. The second ends the process, which is as safe as a crash.
func (a *app) interruptible(ctx context.Context, announce func()) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(ctx)
	signals, released := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	next := func() os.Signal { // nil after release
		select {
		case s := <-signals:
			return s
		case <-released:
			return nil
		}
	}
	go func() {
		if next() == nil {
			return
		}
		firstAt := time.Now()
		cancel()
		go announce() // a blocked standard error must not hold up the second signal
		second := next()
		if second == syscall.SIGTERM && time.Since(firstAt) < repeatedSignalWindow {
			second = next()
		}
		if second != nil {
			a.stderr.Abandon()
			_ = os.RemoveAll(a.temporaryDir) // does nothing for ""
			os.Exit(exitFailed)
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(released)
		cancel()
	}
}

// takes accepts one argument for each name, and says which is missing.
func takes(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s needs %s", command.Name(), names[len(args)])
		case len(args) > len(names):
			var hint string
			if command.Flags().Lookup("dir") != nil {
				hint = "; name a crawl's folder with --dir"
			}
			return fmt.Errorf("%s does not expect %q%s", command.Name(), args[len(names)], hint)
		}
		return nil
	}
}
