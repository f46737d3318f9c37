package admin

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"time"
)

// mountProfiles does without net/http/pprof, whose mere import publishes profiles
// on the default mux of every program that embeds the crawler.
func mountProfiles(mux *http.ServeMux) {
	mux.HandleFunc("GET /debug/pprof/{$}", listProfiles)
	mux.HandleFunc("GET /debug/pprof/profile", recording(pprof.StartCPUProfile, pprof.StopCPUProfile, "30"))
	mux.HandleFunc("GET /debug/pprof/trace", recording(trace.Start, trace.Stop, "1"))
	mux.HandleFunc("GET /debug/pprof/{name}", snapshot)
}

func listProfiles(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, "profile?seconds=30\ntrace?seconds=1\n")
	for _, profile := range pprof.Profiles() {
		_, _ = fmt.Fprintln(w, profile.Name())
	}
}

func snapshot(w http.ResponseWriter, r *http.Request) {
	profile := pprof.Lookup(r.PathValue("name"))
	if profile == nil {
		refuse(w, http.StatusNotFound, "no such profile; /debug/pprof/ lists them")
		return
	}
	debug, _ := strconv.Atoi(r.URL.Query().Get("debug"))
	_ = profile.WriteTo(w, debug)
}

func recording(start func(io.Writer) error, stop func(), usualSeconds string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		length, err := time.ParseDuration(cmp.Or(r.URL.Query().Get("seconds"), usualSeconds) + "s")
		if err != nil || length <= 0 || length > callTimeout {
			refuse(w, http.StatusBadRequest, fmt.Sprintf("seconds must be above 0 and at most %.0f", callTimeout.Seconds()))
			return
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		if err := start(w); err != nil {
			refuse(w, http.StatusConflict, err.Error())
			return
		}
		defer stop()
		select {
		case <-time.After(length):
		case <-r.Context().Done():
		}
	}
}
