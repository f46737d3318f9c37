package frontier

import "github.com/troupe-crawler/troupe/internal/storage"

// Uploaded notes that the outcomes of the node with an id are in the bucket, up to a serial.
func (f *Frontier) Uploaded(node string, through storage.Serial) {
	for s := range f.table.All {
		f.outcomes.Uploaded(s, node, through)
	}
}

// Refetch queues again the URLs whose outcomes a lost node had not uploaded. A task that may
// not be repeated is left alone. Call it until no writer of [Frontier.Writers] that is lost is pending.
func (f *Frontier) Refetch(isLost func(node string) bool) {
	for s := range f.table.All {
		f.outcomes.Refetch(s, isLost)
	}
}
