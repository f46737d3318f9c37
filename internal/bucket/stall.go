package bucket

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

const stallLimit = 20 * time.Second

// stallGuard ends a request that has moved no byte for a while. A limit on the whole
// request would be too short for a slow line, or too long for a server that hangs.
type stallGuard struct {
	next  http.RoundTripper
	limit time.Duration
}

func (g stallGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	startTimer := func() *time.Timer {
		return time.AfterFunc(g.limit, func() { cancel(fmt.Errorf("nothing has moved for %v", g.limit)) })
	}
	sending := startTimer()
	defer sending.Stop()
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = sentBody{request.Body, sending, g.limit}
	}
	response, err := g.next.RoundTrip(request)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	receiving := startTimer()
	receiving.Stop()
	response.Body = receivedBody{response.Body, receiving, g.limit, cancel}
	return response, nil
}

// sentBody starts the timer again whenever the connection takes more.
type sentBody struct {
	io.ReadCloser
	timer *time.Timer
	limit time.Duration
}

func (b sentBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.limit)
	return b.ReadCloser.Read(p)
}

// receivedBody runs the timer only during a Read, so that a slow reader is no stall.
type receivedBody struct {
	io.ReadCloser
	timer  *time.Timer
	limit  time.Duration
	cancel context.CancelCauseFunc
}

func (b receivedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.limit)
	defer b.timer.Stop()
	return b.ReadCloser.Read(p)
}

func (b receivedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
