package frontieractor

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// renderers hands the pages that need a browser to the Renderers of all nodes, and takes
// their results and subrequests. A Renderer makes no request itself, so it needs no permit,
// and a job can be taken back at any time: at worst a page is rendered twice, and one result is dropped.
type renderers struct {
	node     string
	frontier *frontier.Frontier
	silence  time.Duration // after which another node's Renderer counts as lost
	out      *message.Effects

	sessions  []*renderSession
	lastOrder uint64
	told      *cluster.Group // as last sent to this node's Renderer
}

// renderSession is what the Frontier knows of one node's Renderer.
type renderSession struct {
	node    string
	window  int // 0 while it is lost
	helloAt time.Time
	// jobs are counted by the sender, as a Worker's leases are.
	jobs []sentJob
	// Invariant: no subrequest with an id up to lastSubrequest is taken any more. So none is
	// made twice, and none is made after its Renderer has been told that it is lost.
	lastSubrequest uint64
	next           *wire.RenderOrder // being filled in this Step
}

type sentJob struct {
	id, order uint64 // order is the number of the RenderOrder that carried it
}

func (rs *renderers) handle(now time.Time, msg message.Message) {
	switch msg := msg.(type) {
	case message.RendererHello:
		rs.takeHello(now, msg.RendererHello)
	case message.Rendered:
		rs.takeResult(now, msg.Result)
	case message.Subrequest:
		rs.takeSubrequest(now, msg.Subrequest)
	}
}

func (rs *renderers) session(node string) *renderSession {
	i := slices.IndexFunc(rs.sessions, func(s *renderSession) bool { return s.node == node })
	if i < 0 {
		i, rs.sessions = len(rs.sessions), append(rs.sessions, &renderSession{node: node})
	}
	return rs.sessions[i]
}

func (rs *renderers) nextOrder(s *renderSession) *wire.RenderOrder {
	if s.next == nil {
		rs.lastOrder++
		s.next = &wire.RenderOrder{Node: rs.node, Number: rs.lastOrder}
	}
	return s.next
}

func (rs *renderers) takeHello(now time.Time, hello *wire.RendererHello) {
	s := rs.session(hello.Node)
	s.window, s.helloAt, s.lastSubrequest = int(hello.Window), now, max(s.lastSubrequest, hello.LastSubrequest)
	// A job that the Renderer does not list, of an order that it is past, was lost, or its result was.
	rs.takeBack(s, func(job sentJob) bool { return job.order <= hello.Order && !slices.Contains(hello.Jobs, job.id) })
	open := rs.frontier.Rendering().Review(now, s.node, func(id uint64) bool {
		return id > hello.LastSubrequest || slices.Contains(hello.Subrequests, id)
	})
	rs.nextOrder(s).Lost = slices.DeleteFunc(slices.Clone(hello.Subrequests), func(id uint64) bool { return slices.Contains(open, id) })
}

func (rs *renderers) takeBack(s *renderSession, match func(sentJob) bool) {
	s.jobs = slices.DeleteFunc(s.jobs, func(job sentJob) bool {
		matches := match(job)
		if matches {
			rs.frontier.Rendering().TakeBack(job.id)
		}
		return matches
	})
}

func (rs *renderers) takeSubrequest(now time.Time, request *wire.Subrequest) {
	if s := rs.session(request.Node); request.Id > s.lastSubrequest {
		s.lastSubrequest, s.helloAt = request.Id, now
		rs.frontier.Rendering().Request(now, request)
	}
}

// takeResult takes a result from any Renderer, even one from which the job has been taken back.
func (rs *renderers) takeResult(now time.Time, r *wire.Result) {
	for _, s := range rs.sessions {
		s.jobs = slices.DeleteFunc(s.jobs, func(job sentJob) bool { return job.id == r.Lease })
	}
	rs.frontier.Rendering().Finish(now, r)
}

// advance tells this node's Renderer of a new group state, and gives up on the Renderers that have fallen silent.
func (rs *renderers) advance(now time.Time, group *cluster.Group) {
	if group != rs.told {
		rs.told = group
		rs.out.Send(message.Owners{Group: group})
	}
	for _, s := range rs.sessions {
		if s.node != rs.node && !s.helloAt.IsZero() && now.Sub(s.helloAt) >= rs.silence {
			s.window, s.helloAt = 0, time.Time{}
			rs.takeBack(s, func(sentJob) bool { return true })
			rs.frontier.Rendering().Review(now, s.node, func(uint64) bool { return false })
		}
	}
}

// send ends each Step. The answers go first, since an order may call the same subrequests lost.
func (rs *renderers) send(now time.Time) {
	stage := rs.frontier.Rendering()
	for _, a := range stage.Answers() {
		rs.out.SendTo(a.Node, message.SubrequestAnswer{SubrequestAnswer: a.SubrequestAnswer})
	}
	for stage.Waiting() > 0 && !rs.frontier.Full() {
		s := rs.leastBusy()
		if s == nil {
			break
		}
		job, order := stage.NextJob(now), rs.nextOrder(s)
		order.Jobs, s.jobs = append(order.Jobs, job), append(s.jobs, sentJob{job.Lease.Id, order.Number})
	}
	for _, s := range rs.sessions {
		if s.next == nil {
			continue
		}
		s.jobs = slices.DeleteFunc(s.jobs, func(job sentJob) bool { return !stage.Wants(job.id) })
		for _, job := range s.jobs {
			s.next.Keep = append(s.next.Keep, job.id)
		}
		rs.out.SendTo(s.node, message.RenderOrder{RenderOrder: s.next})
		s.next = nil
	}
}

// leastBusy returns the Renderer with the smallest part of its window in use, or nil if all are full.
func (rs *renderers) leastBusy() (best *renderSession) {
	for _, s := range rs.sessions {
		if len(s.jobs) < s.window && (best == nil || rs.prefers(s, best)) {
			best = s
		}
	}
	return best
}

// prefers breaks a tie for this node's Renderer. That saves the page a journey, and keeps the
// Frontiers, which cannot see each other's jobs, from all choosing the same one.
func (rs *renderers) prefers(s, other *renderSession) bool {
	load, otherLoad := len(s.jobs)*other.window, len(other.jobs)*s.window
	return load < otherLoad || load == otherLoad && s.node == rs.node
}

// none reports that no node offers a tab.
func (rs *renderers) none() bool {
	return !slices.ContainsFunc(rs.sessions, func(s *renderSession) bool { return s.window > 0 })
}
