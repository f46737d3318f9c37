package report

import (
	"encoding/json"
	"fmt"

	"github.com/troupe-crawler/troupe/frontier/internal/admission"
	"github.com/troupe-crawler/troupe/frontier/internal/history"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// taskPlace is a partition that may have a task.
type taskPlace struct {
	finder      history.Finder
	fingerprint uint64
	trace       func(storage.Reader) ([]admission.Trace, error) // nil if no task of the partition is unfinished
}

// Task looks for a task in every owned partition.
func (r *URLs) Task(id string) (func(storage.Reader) (model.TaskInfo, error), error) {
	info := model.TaskInfo{ID: id, State: model.TaskQueued}
	for l := range r.Scheduler.Leases() {
		if l.Entry.Kind == model.KindTask && l.Entry.TaskID == id {
			info.State = model.TaskProcessing
		}
	}
	places := r.taskPlaces(queue.Entry{Kind: model.KindTask, More: &queue.More{TaskID: id}})
	notFound := fmt.Errorf("%w: no task has the id %q", api.ErrNotFound, id)
	if len(places) == 0 {
		return nil, notFound
	}
	return func(store storage.Reader) (model.TaskInfo, error) {
		for _, place := range places {
			if record, err := place.finder.FindTask(store, place.fingerprint); err != nil {
				return info, err
			} else if record != nil {
				return finishedTask(id, record)
			}
		}
		for _, place := range places {
			if place.trace == nil {
				continue
			}
			if traces, err := place.trace(store); err != nil || traces[0].Seen || traces[0].Candidate != nil {
				return info, err
			}
		}
		return model.TaskInfo{}, notFound
	}, nil
}

// taskPlaces returns the partition that memory knows to have the task, or else those whose seen sets are partly on disk.
func (r *URLs) taskPlaces(task queue.Entry) (places []taskPlace) {
	place := func(s *partition.State, mayBeUnfinished bool) taskPlace {
		known := r.Admission.Of(s)
		p := taskPlace{finder: r.History.Finder(s), fingerprint: known.Fingerprint(&task)}
		if mayBeUnfinished {
			p.trace = known.Trace(task)
		}
		return p
	}
	for s := range r.Table.All {
		if r.Admission.Of(s).Seen(&task) {
			return []taskPlace{place(s, true)}
		}
	}
	for s := range r.Table.All {
		if known := r.Admission.Of(s); !known.InMemory() {
			places = append(places, place(s, s.Counts.Tasks.Queued > 0 || known.HasCandidateTask()))
		}
	}
	return places
}

func finishedTask(id string, record *history.Record) (model.TaskInfo, error) {
	info := model.TaskInfo{ID: id, State: model.TaskDone}
	if record.Failed() || record.Status == 0 {
		info.State = model.TaskError
	}
	err := json.Unmarshal(record.Outcome, &info.Outcome)
	return info, err
}

// Known counts the URLs and the tasks among each owned partition's seeds that the partition
// already has. Unless needsStore is set, count does not use its argument.
func (r *URLs) Known(seeds *[model.Partitions][]queue.Entry) (count func(storage.Reader) (api.Added, error), needsStore bool) {
	var traces [model.Partitions]func(storage.Reader) ([]admission.Trace, error)
	for s := range r.Table.All {
		if known := r.Admission.Of(s); len(seeds[s.ID]) > 0 {
			traces[s.ID], needsStore = known.Trace(seeds[s.ID]...), needsStore || !known.InMemory()
		}
	}
	return func(store storage.Reader) (known api.Added, _ error) {
		for p, trace := range traces {
			if trace == nil {
				continue
			}
			all, err := trace(store)
			if err != nil {
				return known, err
			}
			for i, t := range all {
				switch {
				case !t.Seen && (t.Candidate == nil || t.Candidate.Flags&queue.Seed == 0): // a link may yet be turned away
				case seeds[p][i].Kind == model.KindTask:
					known.KnownTasks++
				default:
					known.KnownURLs++
				}
			}
		}
		return known, nil
	}, needsStore
}
