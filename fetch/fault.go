package fetch

import (
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/fetch/internal/page/pdf"
	"github.com/troupe-crawler/troupe/fetch/internal/transport"
	"github.com/troupe-crawler/troupe/internal/model"
)

// errLostRoute wraps the error of a connection to whose peer this machine has no route any more.
var errLostRoute = errors.New("the route to the server is gone")

// ownFault returns the fault of this machine that caused err, or "" if the URL or its server did.
func ownFault(err error) model.OwnFault {
	if known, ok := errors.AsType[*transport.Error](err); ok {
		return known.Fault
	}
	switch {
	case errors.Is(err, errLostRoute):
		return model.FaultNetwork
	case transport.OutOfFiles(err):
		return model.FaultFiles
	case isDiskError(err):
		return model.FaultDisk
	case errors.Is(err, pdf.ErrCannotStart):
		return model.FaultPDFium
	}
	return ""
}

// faultLog logs own faults. An outage fails every request, so each kind is logged only once in faultLogInterval.
type faultLog struct {
	mu       sync.Mutex
	loggedAt map[model.OwnFault]time.Time
}

const faultLogInterval = time.Minute

func (l *faultLog) write(log *slog.Logger, fault model.OwnFault, url string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.loggedAt[fault]) < faultLogInterval {
		return
	}
	if l.loggedAt == nil {
		l.loggedAt = map[model.OwnFault]time.Time{}
	}
	l.loggedAt[fault] = time.Now()
	log.Warn("requests fail on our side, and their URLs stay queued", "cause", fault.Describe(err.Error()), "url", url)
}
