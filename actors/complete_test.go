package actors_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors"
)

var apiFan = map[string][]string{"/": {"/a", "/b", "/c", "/d"}}

func TestResultsGoOnWhereTheLoopWasLeft(t *testing.T) {
	t.Parallel()
	site := apiServe(t, apiFan)
	cfg := apiConfig(t.TempDir(), site.url)
	var got []string
	for _, most := range []int{3, 10, 10} {
		for o, err := range apiNode(t, cfg, actors.Options{}).Results(apiContext(t)) {
			if err != nil {
				t.Fatal(err)
			}
			if got = append(got, o.Title); len(got) == most {
				break
			}
		}
	}
	if want := []string{"/", "/a", "/b", "/b", "/c", "/d"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	site.requests.expect(t, "requests", "/", "/a", "/b", "/c", "/d")
}

func TestResultsLoopAddsTasks(t *testing.T) {
	t.Parallel()
	site := apiServe(t, nil)
	ctx, node := apiContext(t), apiNode(t, apiConfig(t.TempDir(), site.url), actors.Options{})
	for o, err := range node.Results(ctx) {
		if err == nil && len(o.Title) < 3 {
			_, err = node.Add(ctx, actors.Task{URL: o.URL + "x"})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	site.requests.expect(t, "requests", "/", "/x", "/xx")
	var last error
	for _, last = range node.Results(ctx) {
	}
	if last == nil {
		t.Error("a node runs twice")
	}
}

func TestResultsLoopDoesNotHoldUpAStop(t *testing.T) {
	t.Parallel()
	site := apiServe(t, nil)
	node, testCtx := apiNode(t, apiConfig(t.TempDir(), site.url), actors.Options{}), apiContext(t)
	ctx, stop := context.WithCancel(testCtx)
	defer stop()
	for _, err := range node.Results(ctx) {
		for stop(); err == nil; {
			_, err = node.Add(testCtx, actors.Task{URL: site.url})
		}
		if testCtx.Err() != nil {
			t.Fatal(err)
		}
	}
}

// The test runs itself as a child whose Complete gets stuck, and kills that.
func TestCompleteSurvivesAKill(t *testing.T) {
	const variable = "TROUPE_TEST_STUCK"
	if url, dir, ok := strings.Cut(os.Getenv(variable), " "); ok {
		cfg := apiConfig(dir, url)
		cfg.Extract.Timeout = time.Hour
		apiRun(t, cfg, actors.Options{Pipeline: actors.Pipeline[int]{Complete: func(ctx context.Context, _ actors.Outcome, _ []int) error {
			fmt.Println("stuck")
			<-ctx.Done()
			return nil
		}}})
		return
	}
	t.Parallel()
	site, dir := apiServe(t, apiFan), t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+site.url+" "+dir)
	out, err := child.StdoutPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "stuck\n" {
		t.Fatalf("the child says %q", line)
	}
	apiUntil(t, "the crawl to go on past a slow Complete", func() bool { return len(apiOutput(dir, site)) == 5 })
	if err := child.Process.Kill(); err != nil || child.Wait() == nil {
		t.Fatal("the child was not killed: ", err)
	}

	var completed apiList
	apiRun(t, apiConfig(dir, site.url), actors.Options{Pipeline: actors.Pipeline[int]{Complete: func(_ context.Context, o actors.Outcome, _ []int) error {
		completed.add(o.Title)
		return nil
	}}})
	completed.expect(t, "completed", "/", "/a", "/b", "/c", "/d")
}
