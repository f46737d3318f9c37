package admin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/settings"
)

const (
	// callTimeout is long because a retry walks the records of the whole crawl.
	callTimeout = 10 * time.Minute
	closeGrace  = 2 * time.Second
)

// Options configures a Server. Metrics, Healthy and Logger may be nil.
type Options struct {
	Settings settings.Admin
	Dir      string // the crawl's folder, which the caller has locked
	Control  api.Control
	Metrics  prometheus.Gatherer
	Healthy  func() error
	Logger   *slog.Logger
}

// Server is a running admin server.
type Server struct {
	url   string
	end   *runEnd
	close func() error
}

// Check reports what [Start] would refuse in s, without opening a socket.
func Check(s settings.Admin) error {
	if s.Listen == "" {
		return nil
	}
	_, _, err := resolve(s)
	return err
}

// Start listens, and leaves the address in the crawl's folder for [Find].
func Start(o Options) (*Server, error) {
	end := &runEnd{known: make(chan struct{})}
	if o.Settings.Listen == "" {
		return &Server{end: end, close: func() error { return nil }}, removeAddress(o.Dir)
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	wanted, token, err := resolve(o.Settings)
	if err != nil {
		return nil, err
	}
	listener, err := listen(wanted, o)
	if err != nil {
		return nil, err
	}
	self := addressFile{Address: reachable(listener), Key: rand.Text()}
	if err := writeAddress(o.Dir, self); err != nil {
		return nil, errors.Join(fmt.Errorf("noting the admin address: %w", err), listener.Close())
	}

	past := newHistory()
	server := &http.Server{
		Handler:           newAccessCheck(o.Settings, wanted.IP.IsLoopback(), token, self.Key, newMux(o, past, end)),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      callTimeout + time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    256 << 10,
		ErrorLog:          slog.NewLogLogger(o.Logger.Handler(), slog.LevelWarn),
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { past.follow(ctx, o.Control) })
	running.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			o.Logger.Error("the admin server stopped", "error", err)
		}
	})
	return &Server{end: end, url: "http://" + self.Address.String(), close: sync.OnceValue(func() error {
		end.set(api.End{Ended: true, Result: api.RunStopped, Reason: "the admin server was closed"}) // no call may go on waiting
		cancel()
		defer running.Wait()
		return errors.Join(removeAddress(o.Dir), shutDown(server))
	})}, nil
}

// URL is where this machine reaches the server, without a final slash; "" if it
// serves nothing.
func (s *Server) URL() string { return s.url }

// Close stops the server. Requests in flight, such as the one that stopped the
// crawl, get a moment to be answered. It may be called again.
func (s *Server) Close() error { return s.close() }

func shutDown(server *http.Server) error {
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	if server.Shutdown(ctx) == nil {
		return nil
	}
	return server.Close()
}

// resolve checks the address before it is bound, so that an unprotected one is
// never open, however briefly.
func resolve(s settings.Admin) (address *net.TCPAddr, token string, err error) {
	address, err = net.ResolveTCPAddr("tcp", s.Listen)
	if err != nil {
		return nil, "", fmt.Errorf("admin.listen is %q; use an address such as 127.0.0.1:9464: %w", s.Listen, err)
	}
	if token, err = readToken(s.TokenFile); err != nil {
		return nil, "", err
	}
	if token == "" && !address.IP.IsLoopback() {
		return nil, "", fmt.Errorf("admin.listen is %q, which other machines can reach; set admin.token_file or %s, or listen on 127.0.0.1",
			s.Listen, tokenVariable)
	}
	return address, token, nil
}

func listen(wanted *net.TCPAddr, o Options) (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp", wanted)
	if err == nil {
		return listener, nil
	}
	if settings.MayMove(o.Settings) {
		if other, err := net.ListenTCP("tcp", &net.TCPAddr{IP: wanted.IP, Zone: wanted.Zone}); err == nil {
			o.Logger.Warn("the admin address is taken; using another port", "wanted", o.Settings.Listen, "address", other.Addr().String())
			return other, nil
		}
	}
	return nil, fmt.Errorf("admin.listen is %q; free that address or choose another: %w", o.Settings.Listen, err)
}

// reachable is the address by which this machine dials listener.
func reachable(listener *net.TCPListener) netip.AddrPort {
	bound := listener.Addr().(*net.TCPAddr).AddrPort()
	if bound.Addr().IsUnspecified() {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), bound.Port())
	}
	return netip.AddrPortFrom(bound.Addr().Unmap(), bound.Port())
}

func newMux(o Options, past *history, end *runEnd) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/", notFound)
	mux.HandleFunc("GET "+healthPath, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		if o.Healthy != nil {
			if err := o.Healthy(); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
		}
		_, _ = io.WriteString(w, healthyAnswer)
	})
	if o.Metrics != nil {
		mux.Handle("GET "+metricsPath, promhttp.HandlerFor(o.Metrics, promhttp.HandlerOpts{
			ErrorLog: slog.NewLogLogger(o.Logger.Handler(), slog.LevelWarn),
		}))
	}
	if o.Settings.Pprof {
		mountProfiles(mux)
	}
	mountPage(mux)
	handlers{control: o.Control, history: past, end: end}.mount(mux)
	return mux
}
