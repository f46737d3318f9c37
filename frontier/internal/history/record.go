package history

import (
	"encoding/binary"
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Record is what a finished visit leaves behind, for why, retry and recrawl.
type Record struct {
	Entry     queue.Entry
	Status    int
	At        int64 // Unix nanoseconds
	Node      string
	ErrorKind model.ErrorKind
	Error     string
	Scheduled bool   // a revisit is queued
	Outcome   []byte // a task's, as JSON
	// Writer is the id of the node that numbered the outcome with Serial. Both are set only with uploads.
	Writer string
	Serial storage.Serial
}

// Withheld reports that the request was left out by choice: it is no failure, and no page of a budget.
func (r *Record) Withheld() bool {
	return r.ErrorKind == model.ErrRobots || r.ErrorKind == model.ErrSkipped
}

// Failed reports that the visit ended in an error.
func (r *Record) Failed() bool { return r.Status >= 400 || r.ErrorKind != "" && !r.Withheld() }

// Revisitable reports whether a recrawl looks at the URL again.
func (r *Record) Revisitable() bool {
	return r.Entry.Kind != model.KindTask && r.ErrorKind != model.ErrPrivate
}

// Count adds the record to the totals n times.
func (r *Record) Count(c *status.Counts, n int64) {
	if r.Entry.Kind == model.KindTask {
		if r.Failed() || r.Status == 0 {
			c.Tasks.Error += n
		} else {
			c.Tasks.Done += n
		}
	}
	class := &c.Outcomes.ServerError
	switch {
	case r.ErrorKind == model.ErrRobots:
		c.Skipped.Robots += n
		return
	case r.ErrorKind == model.ErrSkipped:
		c.Skipped.Pipeline += n
		return
	case r.Status == 0:
		class = &c.Outcomes.NoAnswer
	case r.Status < 300 || r.Status == 304:
		class = &c.Outcomes.Success
	case r.Status < 400:
		class = &c.Outcomes.Redirect
	case r.Status < 500:
		class = &c.Outcomes.ClientError
	}
	*class += n
	c.Done += n
}

func (r *Record) append(b []byte) []byte {
	b = new(queue.Codec).Append(b, &r.Entry)
	b = pack.Bool(pack.Int(pack.Int(b, int64(r.Status)), r.At), r.Scheduled)
	b = pack.Text(pack.Text(pack.Text(pack.Text(b, r.Node), string(r.ErrorKind)), r.Error), r.Outcome)
	if r.Serial == 0 {
		return b
	}
	return pack.Int(pack.Text(b, r.Writer), int64(r.Serial))
}

// Decode reads a stored record.
func Decode(value []byte) (Record, error) {
	in := pack.Reader{Rest: value}
	r := Record{
		Entry: new(queue.Codec).Read(&in), Status: int(in.Int()), At: in.Int(), Scheduled: in.Bool(),
		Node: in.Text(), ErrorKind: model.ErrorKind(in.Text()), Error: in.Text(), Outcome: slices.Clone(in.Bytes()),
	}
	if len(in.Rest) > 0 {
		r.Writer, r.Serial = in.Text(), storage.Serial(in.Int())
	}
	return r, in.Err
}

// recordKey is a URL's own key.
func recordKey(fingerprint uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 9), partition.KeyRecord), fingerprint)
}
