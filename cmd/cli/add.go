package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/cmd/cli/internal/console"
	"github.com/troupe-crawler/troupe/cmd/cli/internal/render"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/seeds"
	"github.com/troupe-crawler/troupe/internal/spill"
)

func (a *app) addCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "add [URL...]",
		Short:             "Give a running crawl more seeds or tasks",
		Long:              "Give a running crawl more seeds or tasks. It returns once they are committed, and prints the tasks' ids.",
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := controlFlags(command)
	seedsFile := command.Flags().String("seeds-file", "", "a text or CSV `FILE` of seeds; - is standard input")
	tasksFile := command.Flags().String("tasks", "", "a JSONL `FILE` of tasks; - is standard input")
	command.RunE = func(command *cobra.Command, typed []string) error {
		var list longList
		defer list.file.Close()
		err := checkURLs(typed)
		if err == nil {
			err = a.readSeeds(*seedsFile, list.addURL)
		}
		if err == nil {
			err = a.readTasks(*tasksFile, list.addTask)
		}
		if err := cmp.Or(err, list.err); err != nil {
			return err
		}
		if len(typed)+len(list.written)+list.size == 0 {
			return usagef("there is nothing to add; give URLs, or a file that has some with --seeds-file or --tasks")
		}
		control, err := flags.control()
		if err != nil {
			return err
		}
		return a.add(command.Context(), control, typed, &list)
	}
	return command
}

func (a *app) add(ctx context.Context, control api.Control, typed []string, list *longList) error {
	var urls, tasks, knownURLs, knownTasks int
	send := func(piece api.Addition) error {
		added, err := control.Add(ctx, piece)
		for _, id := range added.Tasks {
			fmt.Fprintln(a.stdout, console.Clean(id))
		}
		urls, tasks = urls+added.URLs, tasks+len(added.Tasks)-added.KnownTasks
		knownURLs, knownTasks = knownURLs+added.KnownURLs, knownTasks+added.KnownTasks
		return err
	}
	// The typed seeds go first: they may exempt a host from the guard against
	// private addresses, and the list may name the same host.
	err := send(api.Addition{URLs: typed})
	if err == nil {
		err = list.each(send)
	}
	if err == nil || urls+tasks > 0 {
		fmt.Fprint(a.stderr, render.Added(urls, tasks, knownURLs, knownTasks))
	}
	return err
}

// longList has the seeds and tasks of files, until all of them have proved valid.
// Only the last piece is in memory.
type longList struct {
	file    spill.File
	written []spill.Piece
	last    api.Addition
	size    int   // of last
	err     error // of the file
}

func (l *longList) addURL(url string) {
	l.last.URLs = append(l.last.URLs, url)
	l.grow(seeds.SizeOf(&model.Task{URL: url}))
}

func (l *longList) addTask(task model.Task) {
	l.last.Tasks = append(l.last.Tasks, task)
	l.grow(seeds.SizeOf(&task))
}

func (l *longList) grow(size int) {
	l.size += size
	if l.size < seeds.PieceBytes {
		return
	}
	var encoded bytes.Buffer
	encodeErr := gob.NewEncoder(&encoded).Encode(l.last)
	piece, err := l.file.Add(encoded.Bytes())
	l.written, l.err = append(l.written, piece), cmp.Or(l.err, encodeErr, err)
	l.last, l.size = api.Addition{}, 0
}

// each visits the pieces in order.
func (l *longList) each(visit func(api.Addition) error) error {
	for _, read := range l.written {
		piece := api.Addition{Listed: true}
		encoded, err := read()
		if err == nil {
			err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&piece)
		}
		if err == nil {
			err = visit(piece)
		}
		if err != nil {
			return err
		}
	}
	l.last.Listed = true
	return visit(l.last)
}
