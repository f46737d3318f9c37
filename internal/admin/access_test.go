package admin_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/troupe-crawler/troupe/internal/admin"
)

type attempt struct {
	line    string
	headers []string
	code    int
}

func (s served) expect(t *testing.T, attempts []attempt) {
	t.Helper()
	for _, a := range attempts {
		before := len(s.crawl.noted())
		got := s.ask(t, a.line, "", a.headers...)
		if got.code != a.code {
			t.Errorf("%s %q: got %v, want %d", a.line, a.headers, got, a.code)
		}
		if a.code >= 400 && len(s.crawl.noted()) > before {
			t.Errorf("%s %q reached the crawl", a.line, a.headers)
		}
		policy := got.header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") ||
			strings.Contains(policy, "unsafe") || got.header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s: headers %v", a.line, got.header)
		}
	}
}

const (
	pause       = "POST /api/v1/pause"
	statusRoute = "GET /api/v1/status"
)

func TestOtherSitesCannotDriveLoopback(t *testing.T) {
	s := serve(t, options(t))
	s.expect(t, []attempt{
		{pause, nil, 204},
		{pause, []string{"Sec-Fetch-Site: same-origin", "Origin: " + s.URL()}, 204},
		{pause, []string{"Host: localhost:8000"}, 204},
		{pause, []string{"Host: [::1]:8000"}, 204},
		{"GET /", []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}, 200},

		{pause, []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}, 403},
		{pause, []string{"Sec-Fetch-Site: same-site"}, 403},
		{pause, []string{"Origin: http://other.test"}, 403},
		{pause, []string{"Origin: null"}, 403},
		{statusRoute, []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: image"}, 403},
		{pause, []string{"Host: rebound.test", "Origin: http://rebound.test", "Sec-Fetch-Site: same-origin"}, 403},
		{statusRoute, []string{"Host: localhost.rebound.test"}, 403},
		{statusRoute, []string{"Host: 127.0.0.1.rebound.test:9464"}, 403},
		{pause, []string{"Host: rebound.test", "Troupe-Run: guess"}, 421},
		{pause, []string{"Host: rebound.test", "Authorization: Bearer"}, 403},
	})
}

func TestTokenGuardsAllButHealthAndOpenMetrics(t *testing.T) {
	basic := func(pair string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(pair))
	}
	for _, c := range []struct {
		listen                string
		openMetrics           bool
		metrics, healthByName int
	}{
		{"127.0.0.1:0", false, 401, 403},
		{"0.0.0.0:0", true, 200, 200},
	} {
		t.Run(c.listen, func(t *testing.T) {
			o := options(t)
			t.Setenv("TROUPE_ADMIN_TOKEN", "sesame")
			o.Settings.Listen, o.Settings.OpenMetrics, o.Settings.Pprof, o.Metrics = c.listen, c.openMetrics, true, prometheus.NewRegistry()
			s := serve(t, o)
			s.expect(t, []attempt{
				{"GET /healthz", nil, 200},
				{"GET /healthz", []string{"Host: node1.test"}, c.healthByName},
				{"GET /metrics", nil, c.metrics},
				{"GET /", nil, 401},
				{"GET /debug/pprof/heap", nil, 401},
				{"GET /healthz/../api/v1/status", nil, 401},
				{statusRoute, nil, 401},
				{pause, []string{"Authorization: Bearer sesam"}, 401},
				{pause, []string{basic("sesame:")}, 401},
				{pause, []string{"Authorization: bearer sesame", "Host: node1.test"}, 204},
				{"GET /", []string{basic("anyone:sesame")}, 200},
				{pause, []string{basic("anyone:sesame"), "Origin: http://other.test"}, 403},
			})
			if got := s.ask(t, "GET /", "").header.Get("WWW-Authenticate"); !strings.HasPrefix(got, "Basic ") {
				t.Errorf("a browser is not told to ask for the token: %q", got)
			}
			must(t, s.client(t).Resume(t.Context()))
		})
	}
}

func TestOpenAddressNeedsAToken(t *testing.T) {
	o := options(t)
	for _, o.Settings.Listen = range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := admin.Start(o); err == nil || !strings.Contains(err.Error(), "admin.token_file") || admin.Check(o.Settings) == nil {
			t.Errorf("%s: got %v", o.Settings.Listen, err)
		}
	}
}

func TestTokenFileAsPeopleSaveIt(t *testing.T) {
	o := options(t)
	t.Setenv("TROUPE_ADMIN_TOKEN", "overruled")
	o.Settings.TokenFile = filepath.Join(t.TempDir(), "token")
	if err := admin.Check(o.Settings); err == nil || !strings.Contains(err.Error(), o.Settings.TokenFile) {
		t.Errorf("a missing file: got %v", err)
	}
	for _, text := range []string{"abc", " abc\r\n\r\n", "\uFEFFabc\n", "\xff\xfea\x00b\x00c\x00\r\x00\n\x00"} {
		must(t, os.WriteFile(o.Settings.TokenFile, []byte(text), 0o600))
		serve(t, o).expect(t, []attempt{
			{statusRoute, []string{"Authorization: Bearer abc"}, 200},
			{statusRoute, []string{"Authorization: Bearer overruled"}, 401},
		})
	}
	for _, text := range []string{"", "\n", "abc\ndef\n", "a\x00b\x00", strings.Repeat("a", 5000)} {
		must(t, os.WriteFile(o.Settings.TokenFile, []byte(text), 0o600))
		if err := admin.Check(o.Settings); err == nil || !strings.Contains(err.Error(), o.Settings.TokenFile) {
			t.Errorf("%.20q: got %v", text, err)
		}
	}
}
