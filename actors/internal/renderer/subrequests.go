package renderer

import (
	"slices"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// subrequest is a call of a tab that has no answer yet.
type subrequest struct {
	page    *page
	call    uint64
	request *wire.Subrequest // as last sent
	sentTo  string           // empty while no Frontier has it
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
		ss.out.Send(message.AnswerTab{Call: s.call, Answer: a})
		ss.open = slices.Delete(ss.open, i, i+1)
	}
	return nil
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
