package admin

import (
	"net/http"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
)

// endWait is how long a call waits for the end before it answers that there is none yet.
const endWait = 5 * time.Minute

// runEnd passes the end of the run to the calls that wait for it. Without it a page
// could not tell a finished crawl from a crashed one: both just stop answering.
type runEnd struct {
	once  sync.Once
	known chan struct{} // closed once end is set
	end   api.End
}

func (e *runEnd) set(end api.End) {
	e.once.Do(func() {
		e.end = end
		close(e.known)
	})
}

func (e *runEnd) await(r *http.Request) (api.End, error) {
	select {
	case <-e.known:
		return e.end, nil
	case <-time.After(endWait):
		return api.End{}, nil
	case <-r.Context().Done():
		return api.End{}, r.Context().Err()
	}
}

// End tells whoever waits for it how the run has ended. Call it before [Server.Close].
func (s *Server) End(end api.End) {
	end.Ended = true
	if end.Status != nil {
		end.Status = new(withEmptyLists(*end.Status))
	}
	s.end.set(end)
}
