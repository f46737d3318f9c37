package render

import (
	"fmt"

	"github.com/troupe-crawler/troupe/cmd/cli/internal/console"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

// Why explains one URL.
func Why(w api.Why) string {
	p := newPage()
	p.row(w.URL)
	p.field("Fate", string(w.Fate))
	p.field("Why", w.Reason)
	if !w.FetchedAt.IsZero() {
		p.field("When", moment(w.FetchedAt))
	}
	p.field("Node", w.Node)
	p.field("Found on", w.Chain...)
	if h := w.Host; h != nil && w.Fate == api.FateQueued {
		p.field("Host", fmt.Sprintf("%s, with %s queued and a delay of %s", h.State, Count(h.Queued, "URL"), millis(h.DelayMS)))
		p.field("Last error", h.LastError)
	}
	return p.String()
}

// Host describes one host.
func Host(h status.HostInfo) string {
	p := newPage()
	p.row(h.Name)
	p.field("State", string(h.State))
	p.field("URLs", fmt.Sprintf("%s done, %s queued, %s", number(h.Pages), number(h.Queued), Count(h.Errors, "error")))
	p.field("Delay", millis(h.DelayMS)+map[status.DelayCause]string{
		status.ByCrawlDelay: ", and no less: its robots.txt asks for that Crawl-delay",
		status.ByLatency:    ", and no less: politeness.latency_factor follows its slow answers",
	}[h.DelayRaisedBy])
	if h.FailuresInARow > 0 {
		p.field("Failed tries", number(h.FailuresInARow)+" in a row")
	}
	if h.LatencyMS > 0 {
		p.field("Latency", millis(h.LatencyMS))
	}
	if !h.NextAt.IsZero() && h.Queued > 0 {
		p.field("Next request", moment(h.NextAt))
	}
	p.field("Last error", h.LastError)
	p.field("Node", h.Node)
	return p.String()
}

// Added says what a crawl took of some URLs and tasks.
func Added(urls, tasks, knownURLs, knownTasks int) string {
	text := "Nothing was added."
	if urls+tasks > 0 {
		text = "Added " + urlsAndTasks(urls, tasks) + "."
	}
	if knownURLs+knownTasks > 0 {
		text += " The crawl already had " + urlsAndTasks(knownURLs, knownTasks) + ", and queues nothing twice."
	}
	return text + "\n"
}

func urlsAndTasks(urls, tasks int) string {
	switch {
	case tasks == 0:
		return Count(urls, "URL")
	case urls == 0:
		return Count(tasks, "task")
	}
	return Count(urls, "URL") + " and " + Count(tasks, "task")
}

// Task gives a task's state and result.
func Task(t model.TaskInfo) string {
	p := newPage()
	p.row("Task " + t.ID)
	p.field("State", string(t.State))
	o := t.Outcome
	if o == nil {
		return p.String()
	}
	p.field("URL", o.URL)
	p.field("Result", result(*o))
	if !o.FetchedAt.IsZero() {
		p.field("When", moment(o.FetchedAt))
	}
	p.field("Title", o.Title)
	p.field("Data", string(o.Data))
	if o.Body == "" {
		return p.String()
	}
	return p.String() + "\n" + console.CleanLines(o.Body) + "\n"
}
