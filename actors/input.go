package actors

import (
	"cmp"
	"io"
	"log/slog"
	"os"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/actors/internal/control"
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/seeds"
	"github.com/troupe-crawler/troupe/internal/spill"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// input is the seeds and tasks that a node starts with. All of them are read and checked
// before any is queued. Only the first piece stays in memory: the rest wait in a file.
type input struct {
	// Invariant: if there is any seed that is not a task, first has one. So first alone
	// tells whether the folder must already hold one of the seeds.
	first *frontier.Seeds
	rest  []message.ReadSeeds
	file  spill.File

	open *frontier.Seeds // the piece that is being filled; at the start, first
	size int             // of open
	err  error           // of the file
}

// readInput reads the seeds, tasks and cookies that a config gives or names. The caller closes the input's file.
func readInput(cfg config.Config, log *slog.Logger) (in *input, jars map[string]*cookies.Jar, err error) {
	in = &input{first: new(frontier.Seeds), file: spill.File{Dir: cfg.Crawl.Dir}}
	in.open = in.first
	err = in.read(cfg, log)
	if err == nil && cfg.Fetch.CookiesFile != "" {
		jars, err = cookies.ReadFile(cfg.Fetch.CookiesFile)
		if err != nil {
			err = unusable("fetch.cookies_file", err)
		}
	}
	if err != nil {
		_ = in.file.Close() // nothing will read it
		return nil, nil, err
	}
	return in, jars, nil
}

func (in *input) read(cfg config.Config, log *slog.Logger) error {
	if _, err := control.Gather(in.first, api.Addition{URLs: cfg.Crawl.Seeds, Tasks: cfg.Tasks}); err != nil {
		return err
	}
	err := readFile("crawl.seeds_file", cfg.Crawl.SeedsFile, func(r io.Reader, name string) error { return in.readSeeds(r, name, log) })
	if err != nil {
		return err
	}
	err = readFile("crawl.tasks_file", cfg.Crawl.TasksFile, func(r io.Reader, name string) (invalid error) {
		err := seeds.ReadTasks(r, name, func(task model.Task) {
			invalid = cmp.Or(invalid, in.open.AddTask(task, false))
			in.grow(seeds.SizeOf(&task))
		})
		return cmp.Or(err, invalid)
	})
	in.endPiece()
	return cmp.Or(err, storage.ExplainFullDisk(in.err))
}

func (in *input) grow(size int) {
	in.size += size
	if in.size >= seeds.PieceBytes {
		in.endPiece()
	}
}

// endPiece writes the open piece to the file, unless it is the first.
func (in *input) endPiece() {
	ended, size := in.open, in.size
	in.open, in.size = new(frontier.Seeds), 0
	if ended == in.first || size == 0 || in.err != nil {
		return
	}
	encoded, _ := proto.Marshal(&wire.Delivery{Batches: ended.Batches()}) // it has no string that could be invalid
	mkdirErr := os.MkdirAll(in.file.Dir, 0o755)
	read, err := in.file.Add(encoded)
	in.err = cmp.Or(mkdirErr, err)
	in.rest = append(in.rest, func() ([]*wire.LinkBatch, error) {
		var piece wire.Delivery
		encoded, err := read()
		if err == nil {
			err = proto.Unmarshal(encoded, &piece)
		}
		return piece.Batches, err
	})
}

func unusable(key string, err error) error {
	return &config.Error{Key: key, Problem: "cannot be used: " + err.Error(), Remedy: "correct the file or its path"}
}

func readFile(key, path string, read func(r io.Reader, name string) error) error {
	if err := seeds.Open(path, os.Stdin, read); err != nil {
		return unusable(key, err)
	}
	return nil
}

func (in *input) readSeeds(r io.Reader, name string, log *slog.Logger) error {
	const shown = 20
	problems := 0
	err := seeds.ReadSome(r, name, func(url string) {
		in.open.Add(url, false) // long lists often have names that resolve to private addresses, so none is trusted
		in.grow(seeds.SizeOf(&model.Task{URL: url}))
	}, func(p seeds.Problem) {
		problems++
		if problems <= shown {
			log.Warn("skipped a line of the seed list", "file", name, "line", p.Line, "text", p.Text, "reason", p.Reason)
		}
	})
	if problems > shown {
		log.Warn("skipped more lines of the seed list", "file", name, "count", problems-shown)
	}
	return err
}
