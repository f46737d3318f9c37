package sim

import (
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/excludes"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// excludePages gives one node a pattern that matches many pages. It is taken back when the
// faults end, so every page must still have its outcome, once.
func (p *process) excludePages() {
	w := p.world
	if !w.operator.keepOpen {
		return
	}
	pattern := pick(w, "[0-4]$", "[13579]$", "^http")
	w.operator.excluded = w.operator.excluded.Merge(excludes.List{pattern: {At: 1}})
	w.sendExcludes(w.operator.excluded, func() { w.note("pages excluded", p.node) })
}

// undoExcludes takes all patterns back, and then calls done.
func (w *world) undoExcludes(done func()) {
	undone := excludes.List{}
	for pattern := range w.operator.excluded {
		undone[pattern] = excludes.Change{At: 2, Removed: true}
	}
	if len(undone) == 0 {
		done()
	} else {
		w.sendExcludes(undone, done)
	}
}

func (w *world) sendExcludes(list excludes.List, then func()) {
	w.call(func(p *process, id uint64) {
		if !p.workerOnly {
			p.generation.frontier.send(message.Question{Ask: &wire.Ask{Node: p.id, Id: id, Verb: wire.Ask_EXCLUDE, Change: []byte(list.Encode())}})
		}
	}, then)
}
