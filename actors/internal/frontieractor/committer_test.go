package frontieractor

import (
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/cluster"
)

func TestOnlyALargeCommitOfAClusterIsWrittenEarly(t *testing.T) {
	const ms = time.Millisecond
	replicator := cluster.NewReplicator("a", new(cluster.Positions), 1)
	for _, c := range []struct {
		why       string
		committer committer
		size      int
		want      time.Duration
	}{
		{"a standalone node", committer{lastTook: ms}, earlyCommitSize, 100 * ms},
		{"a small commit", committer{replicator: replicator, lastTook: ms}, earlyCommitSize - 1, 100 * ms},
		{"a very quick disk", committer{replicator: replicator, lastTook: ms}, earlyCommitSize, 25 * ms},
		{"a quick disk", committer{replicator: replicator, lastTook: 8 * ms}, earlyCommitSize, 40 * ms},
		{"a slow disk", committer{replicator: replicator, lastTook: 50 * ms}, earlyCommitSize, 100 * ms},
	} {
		if got := c.committer.maxAge(c.size); got != c.want {
			t.Errorf("%s: the commit is due after %v, want %v", c.why, got, c.want)
		}
	}
}
