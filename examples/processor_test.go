package examples

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/internal/loopback"
)

// buildOutside builds the Go example in a module of its own, from what is on this machine.
func buildOutside(t *testing.T) folder {
	const module = "github.com/troupe-crawler/troupe"
	clone, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	f := newFolder(t)
	f.program = filepath.Join(f.dir, "audit.exe")
	f.copy("processor/main.go")
	f.copy("../go.sum")
	f.copy("../go.mod", "module "+module, "module audit") // for its requirements, which `go mod tidy` would fetch
	build := []string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", f.program}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build = append(build, "-race") // its packages are compiled already
	}
	for _, args := range [][]string{{"mod", "edit", "-require", module + "@v0.0.0", "-replace", module + "=" + clone}, build} {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir, command.Env = f.dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		if out, err := command.CombinedOutput(); err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
	}
	return f
}

// audited checks each page's items, and counts the pages by node.
func audited(t *testing.T, outcomes []actors.Outcome) (total int, byNode map[string]int) {
	t.Helper()
	byNode = map[string]int{}
	for _, o := range outcomes {
		if o.Status != 200 {
			continue
		}
		if len(o.Items) != 2 || string(o.Items[0]) != `{"missing":"Content-Security-Policy"}` {
			t.Errorf("%s has the items %s", o.URL, o.Items)
		}
		total++
		byNode[o.Node]++
	}
	return total, byNode
}

func TestProcessorAloneAndAsACluster(t *testing.T) {
	t.Parallel()
	f := buildOutside(t)
	const each = 3 // pages on a site
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: pages{"/": `<a href="/a">a</a> <a href="/b">b</a>`, "/a": "a", "/b": "b"}}
	defer server.Close()
	seeds, err := loopback.Serve(server, 3)
	if err != nil {
		t.Fatal(err)
	}
	configs, err := loopback.Cluster(config.Default(), f.dir, 3)
	if err != nil {
		t.Fatal(err)
	}
	addresses := configs[0].Cluster.Join

	f.run("run", seeds[0])
	if total, _ := audited(t, f.export()); total != each {
		t.Fatalf("standalone, it fetched %d pages", total)
	}

	f.copy("cluster.toml", "https://example.org/", strings.Join(seeds, `", "`),
		"10.0.0.1:7946", addresses[0], "10.0.0.2:7946", addresses[1], "10.0.0.3:7946", addresses[2])
	if text := f.read("cluster.toml"); strings.Contains(text, "10.0.0.") || strings.Contains(text, "example.org") {
		t.Fatalf("it would leave this machine:\n%s", text)
	}
	f.run("secret", "cluster.secret")
	names := []string{"node-1", "node-2", "node-3"}
	var nodes sync.WaitGroup
	for i, name := range names {
		nodes.Go(func() { f.run("run", "-c", "cluster.toml", "--name", name, "--listen", addresses[i], "--dir", name) })
	}
	nodes.Wait()
	mentions(t, f.run("status", "--dir", names[0]), "only the partitions that this node owned")
	// Where a system has few loopback addresses, one node may own them all.
	if total, byNode := audited(t, f.export(names...)); total != each*len(seeds) || len(byNode) < 2 && len(seeds) > 10 {
		t.Errorf("%d sites of %d pages gave %v", len(seeds), each, byNode)
	}
}
