package actors_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/internal/loopback"
)

func TestAPIInACluster(t *testing.T) {
	t.Parallel()
	// Nodes in one process race on gRPC's global logger, so they get a process that overlooks that alone.
	if options := "suppressions=../cluster/testdata/race.supp atexit_sleep_ms=0"; os.Getenv("GORACE") != options {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "GORACE="+options)
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	base := config.Default()
	base.Politeness.Delay, base.Admin.Listen = 0, ""
	configs, err := loopback.Cluster(base, t.TempDir(), 3)
	if err != nil {
		t.Fatal(err)
	}
	site, ctx := apiServe(t, nil), apiContext(t)
	var results apiList
	var nodes sync.WaitGroup
	var names []string
	for _, cfg := range configs {
		name := cfg.Cluster.Name
		names = append(names, name+"/", name+"/again")
		node := apiNode(t, cfg, actors.Options{
			Source: &apiQueue{tasks: []actors.Task{{ID: name, Method: "POST", URL: site.url, Body: name}}, end: io.EOF, ack: func(actors.Task) {}},
			Pipeline: actors.Pipeline[string]{Process: func(_ context.Context, page *actors.Page) ([]string, []actors.Task, error) {
				return []string{page.Task.Body}, nil, nil
			}},
		})
		nodes.Go(func() {
			for o, err := range node.Results(ctx) {
				if err == nil && o.Title == "/" {
					_, err = node.Add(ctx, actors.Task{Method: "POST", URL: site.url + "/again", Body: o.Task})
				}
				if err != nil || len(o.Items) != 1 {
					t.Errorf("%s got %+v and %v", name, o, err)
					return
				}
				results.add(string(o.Items[0][1:len(o.Items[0])-1]) + o.Title)
			}
		})
	}
	nodes.Wait()
	results.expect(t, "results", slices.Sorted(slices.Values(names))...)
	if got := site.requests.sorted(); len(got) != len(names) {
		t.Errorf("the site got %q", got)
	}
}
