package renderer

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// maxOwnerless is how long a subrequest waits for its host to have a working owner. Its page holds a tab meanwhile.
const maxOwnerless = time.Minute

// subrequest is a call of a tab that has no answer yet.
type subrequest struct {
	page    *page
	call    uint64
	request *wire.Subrequest // as last sent
	sentTo  string           // empty while no Frontier has it
	// ownerless is for how long it has been unsent, sent back, or with a Frontier that is silent.
	ownerless time.Duration
}

// subrequests takes the tabs' requests to the owners of their hosts, and the answers back.
//
// Invariant: each send has a new id, and a Frontier takes an id at most once. A request that
// may not be repeated is sent again only after a Frontier has said that it did not make it.
type subrequests struct {
	node   string
	group  *cluster.Group
	out    *message.Effects
	open   []*subrequest
	lastID uint64
}

func (ss *subrequests) add(p *page, call uint64, request *wire.Subrequest) {
	s := &subrequest{page: p, call: call, request: request}
	ss.open = append(ss.open, s)
	ss.send(s)
}

func (ss *subrequests) send(s *subrequest) {
	old := s.request // a Frontier on this node may still be reading it
	s.sentTo = ss.group.Parts[urls.PartitionOf(urls.Split(old.Url).Host)].Owner
	if s.sentTo == "" {
		return
	}
	ss.lastID++
	s.request = &wire.Subrequest{
		Url: old.Url, Method: old.Method, Headers: old.Headers, Body: old.Body, ScriptCookies: old.ScriptCookies,
		Page: s.page.job.Lease.GetUrl(), Node: ss.node, Id: ss.lastID,
	}
	ss.out.SendTo(s.sentTo, message.Subrequest{Subrequest: s.request})
}

// sendUnsent tries again those that were lost, or whose hosts had no owner that could take them.
func (ss *subrequests) sendUnsent() {
	for _, s := range ss.open {
		if s.sentTo == "" {
			ss.send(s)
		}
	}
}

// countOwnerless adds an interval to the wait of each subrequest that no working Frontier has, and
// returns those that have waited too long. It counts intervals, and does not read the clock,
// so that a time in which this node itself stood still is not held against the owners.
func (ss *subrequests) countOwnerless(interval time.Duration, works func(node string) bool) (overdue []*subrequest) {
	for _, s := range ss.open {
		if s.sentTo != "" && works(s.sentTo) {
			s.ownerless = 0
			continue
		}
		s.ownerless += interval
		if s.ownerless >= maxOwnerless {
			overdue = append(overdue, s)
		}
	}
	return overdue
}

func (ss *subrequests) awaitedFrom(node string) (ids []uint64) {
	for _, s := range ss.open {
		if s.sentTo == node {
			ids = append(ids, s.request.Id)
		}
	}
	return ids
}

// takeAnswer passes an answer on to its tab. It returns the page if that must go back to its queue instead.
func (ss *subrequests) takeAnswer(a *wire.SubrequestAnswer) (postponed *page) {
	i := slices.IndexFunc(ss.open, func(s *subrequest) bool { return s.sentTo != "" && s.request.Id == a.Id })
	if i < 0 {
		return nil
	}
	switch s := ss.open[i]; a.Fate {
	case wire.SubrequestAnswer_ELSEWHERE:
		s.sentTo = ""
	case wire.SubrequestAnswer_PAGE_MUST_WAIT:
		return s.page
	default:
		ss.answer(s, a)
	}
	return nil
}

func (ss *subrequests) answer(s *subrequest, a *wire.SubrequestAnswer) {
	ss.out.Send(message.AnswerTab{Call: s.call, Answer: a})
	ss.drop(func(other *subrequest) bool { return other == s })
}

// lose notes that the sent subrequests that match will get no answer. Those that may be
// repeated are sent again. For the others it returns their pages, which must start again,
// since a fault on our side may not show as a failure of the site.
func (ss *subrequests) lose(match func(*subrequest) bool) (restart []*page) {
	for _, s := range ss.open {
		switch {
		case s.sentTo == "" || !match(s):
		case rendering.Repeatable(s.request):
			s.sentTo = ""
		default:
			restart = append(restart, s.page)
		}
	}
	return restart
}

// drop forgets subrequests. Their Frontiers learn of it from the next Hello.
func (ss *subrequests) drop(match func(*subrequest) bool) {
	ss.open = slices.DeleteFunc(ss.open, match)
}

func (ss *subrequests) dropAllOf(p *page) { ss.drop(func(s *subrequest) bool { return s.page == p }) }
