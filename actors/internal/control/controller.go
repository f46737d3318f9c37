// Package control carries out the calls of an operator or a program on a running node:
// status, why, add, pause and the rest of api.Control.
//
// A call runs on its caller's goroutine. It sends a message to the actor that can answer,
// on whichever node that is, and repeats the message until the answer comes.
package control

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/metrics"
	"github.com/troupe-crawler/troupe/internal/progress"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// ErrUnavailable means that the actors are not there to ask.
var ErrUnavailable = errors.New("the node cannot answer now")

// Node is what a Controller needs of the supervisor tree. A method that asks an
// actor returns ErrUnavailable while that actor is not running.
type Node interface {
	Send(e message.Effect)
	// Interrupt stops this node, as a signal would.
	Interrupt()
	// RunningConfig returns the settings in force, and whether the Master, the Frontier and the Workers are up.
	RunningConfig() (cfg settings.Config, running bool)
	// Mesh is nil on a standalone node.
	Mesh() *cluster.Mesh
	// Actors returns this node's actors by path. The caller may change the map.
	Actors() map[string]status.ActorStatus

	View(ctx context.Context) (heartbeat.View, error)
	Health(ctx context.Context) error
	FrontierStatus(ctx context.Context) (status.Status, error)
	// WorkerDepths is the Master's count of each Worker's unanswered leases, by the Worker's name.
	WorkerDepths(ctx context.Context) (map[string]int, error)
}

// Options describe a Controller.
type Options struct {
	ID     string
	Config settings.Config // as this node's own file has it
	Logger *slog.Logger
	Start  time.Time       // of the process
	Done   <-chan struct{} // closed when the run has ended
}

// Controller implements api.Control.
type Controller struct {
	Metrics *metrics.Metrics
	// Requests has the open requests of this node's Workers.
	Requests progress.Registry

	node     Node
	opts     Options
	calls    calls
	outcomes meter
	waits    meter // of microseconds that goroutines wait for a processor
	final    atomic.Pointer[status.Status]

	savingTally     sync.Mutex
	savedFinalTally bool
}

// New returns a Controller for a node.
func New(node Node, o Options) *Controller {
	c := &Controller{node: node, opts: o}
	// Ids start from the clock, so that a late answer to an earlier process matches no call of this one.
	c.calls.last, c.calls.waiting = uint64(o.Start.UnixNano()), map[uint64]chan *wire.Answer{}
	c.Metrics = metrics.New(c.sample)
	c.Metrics.WatchDisk(o.Config.Crawl.Dir, int64(o.Config.Output.MinFree))
	return c
}

// Receive takes a message for package control, without waiting.
func (c *Controller) Receive(m message.Message) {
	switch m := m.(type) {
	case message.Answer:
		c.calls.answer(m.Answer)
	case message.StatusQuestion:
		go func() {
			own, _, err := c.own(context.Background())
			c.node.Send(message.Reply(m.Ask, own, err))
		}()
	default:
		panic(message.Unhandled("controller", m))
	}
}

// Healthy returns the Heartbeat's verdict.
func (c *Controller) Healthy() error { return c.node.Health(context.Background()) }

func (c *Controller) clustered() bool { return c.opts.Config.Cluster.Listen != "" }
