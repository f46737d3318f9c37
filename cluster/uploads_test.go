package cluster

import (
	"testing"

	"github.com/troupe-crawler/troupe/internal/wire"
)

func TestTheEndWaitsForEveryOutcomeThatMayStillReachTheBucket(t *testing.T) {
	pending := func(node string) []*wire.Writer { return []*wire.Writer{{Node: node, Pending: true}} }
	for _, c := range []struct {
		why     string
		a, b    *wire.Report
		awaited bool
		failure string
	}{
		{why: "all is uploaded", a: &wire.Report{}, b: &wire.Report{}},
		{why: "a node has files left", a: &wire.Report{Uploading: true}, b: &wire.Report{}, awaited: true},
		{why: "a node has died after the others had sealed their files", a: &wire.Report{Writers: pending("dead")}, b: &wire.Report{}, awaited: true},
		{
			why: "a node has given up", a: &wire.Report{Writers: pending("b")}, b: &wire.Report{Uploading: true, UploadFailure: "no answer"},
			failure: "on the node n2, no answer",
		},
	} {
		l := &Leader{tracker: tracker{nodes: map[string]*trackedNode{"b": {beat: &wire.Beat{Name: "n2"}}}}}
		l.state.config.Output.Upload = "s3://bucket"
		if awaited, failure := l.lastUploads(map[string]*wire.Report{"a": c.a, "b": c.b}); awaited != c.awaited || failure != c.failure {
			t.Errorf("%s: got %t, %q", c.why, awaited, failure)
		}
	}
}
