package metrics

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func busyNode() (Sample, error) {
	nodes := []status.NodeStatus{{ID: "a", Role: status.Runner, Health: status.Healthy, LastHeartbeat: time.Now()}}
	return Sample{Own: status.Status{Nodes: nodes}, Cluster: nodes, Depths: map[string]int{"a/worker-1": 1}}, nil
}

func TestManualListsEveryMetric(t *testing.T) {
	manual, err := os.ReadFile("../../docs/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	m := New(busyNode)
	m.WatchDisk(t.TempDir(), 0)
	families, err := m.Registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	rows := slices.DeleteFunc(strings.Split(string(manual), "\n"), func(line string) bool { return !strings.HasPrefix(line, "| `troupe_") })
	for _, family := range families {
		name := family.GetName()
		if !strings.HasPrefix(name, "troupe_") {
			continue
		}
		var labels []string
		for _, label := range family.Metric[0].Label {
			labels = append(labels, label.GetName())
		}
		if len(labels) > 0 {
			name += "{" + strings.Join(labels, ",") + "}"
		}
		want := fmt.Sprintf("| `%s` | %s | %s", name, strings.ToLower(family.GetType().String()), family.GetHelp())
		if i := slices.IndexFunc(rows, func(row string) bool { return strings.HasPrefix(row, want) }); i >= 0 {
			rows = slices.Delete(rows, i, i+1)
		} else {
			t.Errorf("docs/metrics.md lacks: %s |", want)
		}
	}
	for _, row := range rows {
		t.Errorf("the code lacks: %s", row)
	}
}

func TestCountersOutlastActorsThatCannotAnswer(t *testing.T) {
	m := New(func() (Sample, error) { return Sample{}, errors.New("restarting") })
	for _, r := range []*wire.Result{{Status: 200}, {Status: 404}, {Cancelled: true, Unsent: true}} {
		m.Fetched(model.KindPage, r)
	}
	m.Fetched(model.KindRobots, &wire.Result{Status: 404})
	families, err := m.Registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	counters := map[string]float64{}
	for _, family := range families {
		if strings.HasPrefix(family.GetName(), "troupe_") && family.Metric[0].Gauge != nil {
			t.Errorf("%s has a value that nobody gave", family.GetName())
		}
		counters[family.GetName()] = family.Metric[0].GetCounter().GetValue()
	}
	if all, failed := counters["troupe_fetches_total"], counters["troupe_fetch_failures_total"]; all != 3 || failed != 1 {
		t.Errorf("%v requests and %v failures, want 3 and 1", all, failed)
	}
}

func TestARequestThatThePipelineSkippedIsNoFailure(t *testing.T) {
	m := New(busyNode)
	m.Committed(storage.Commit{Records: []storage.Record{
		{Line: true, Outcome: model.Outcome{ErrorKind: model.ErrSkipped}},
		{Line: true, Outcome: model.Outcome{ErrorKind: model.ErrTimeout}},
	}}, time.Millisecond)
	families, err := m.Registry.Gather()
	var outcomes float64
	for _, family := range families {
		if family.GetName() == "troupe_outcomes_total" {
			for _, class := range family.Metric {
				outcomes += class.GetCounter().GetValue()
			}
		}
	}
	if err != nil || outcomes != 1 {
		t.Errorf("got %v outcomes and %v, want only the timeout", outcomes, err)
	}
}

func TestFreeDiskSpaceIsKnownWithoutTheActors(t *testing.T) {
	m := New(func() (Sample, error) { return Sample{}, errors.New("restarting") })
	m.WatchDisk(t.TempDir(), 5e9)
	families, err := m.Registry.Gather()
	values := map[string]float64{}
	for _, family := range families {
		values[family.GetName()] = family.Metric[0].GetGauge().GetValue()
	}
	if free, least := values["troupe_disk_free_bytes"], values["troupe_disk_min_free_bytes"]; err != nil || !(free > 0) || least != 5e9 {
		t.Errorf("%v bytes are free, and %v are needed: %v", free, least, err)
	}
}

func TestRenderingIsMeasured(t *testing.T) {
	s, _ := busyNode()
	s.Own.Rendering = status.RenderCounts{Waiting: 1, Open: 2, Pages: 7, Incomplete: 3, Refused: 5, Failed: 6}
	families, err := New(func() (Sample, error) { return s, nil }).Registry.Gather()
	var got []string
	for _, family := range families {
		if name, ok := strings.CutPrefix(family.GetName(), "troupe_render_"); ok {
			for _, m := range family.Metric {
				got = append(got, fmt.Sprint(name, " ", m.Label[0].GetValue(), " ", m.GetGauge().GetValue()))
			}
		}
	}
	want := []string{"missed_subrequests failed 6", "missed_subrequests refused 5", "pages complete 4", "pages incomplete 3", "pages open 2", "pages waiting 1"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
