package clustertest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const (
	monitoring = "../../../examples/monitoring"
	adminPort  = 19464
)

func get(address string) ([]byte, error) {
	client := http.Client{Timeout: waitLimit, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(address)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// prometheus is the address of one that runs the example's config, only faster.
type prometheus string

func (l *lab) startPrometheus(targets []string) prometheus {
	dir := filepath.Join(l.dir, "monitoring")
	must(l.T, os.CopyFS(dir, os.DirFS(monitoring)))
	config, err := os.ReadFile(filepath.Join(dir, "prometheus.yml"))
	must(l.T, err)
	must(l.T, os.WriteFile(filepath.Join(dir, "prometheus.yml"), bytes.ReplaceAll(config, []byte("15s"), []byte("1s")), 0o600))
	must(l.T, os.WriteFile(filepath.Join(dir, "targets.yml"), fmt.Appendf(nil, "- targets: [%s]\n", strings.Join(targets, ", ")), 0o600))

	address := netip.AddrPortFrom(l.subnet, adminPort).String()
	server := exec.CommandContext(l.Context(), "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address="+address)
	server.Dir, server.SysProcAttr = dir, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(l.T, server.Start())
	l.Cleanup(func() { _ = server.Wait() })
	return prometheus(address)
}

// gives reports that a query has a result which is a number.
func (p prometheus) gives(query string) bool {
	var answer struct {
		Data struct {
			Result []struct{ Value [2]json.RawMessage }
		}
	}
	text, err := get("http://" + string(p) + "/api/v1/query?query=" + url.QueryEscape(query))
	if err != nil || json.Unmarshal(text, &answer) != nil {
		return false
	}
	return len(answer.Data.Result) > 0 && string(answer.Data.Result[0].Value[1]) != `"NaN"`
}

func (l *lab) promtool(input []byte, args ...string) {
	l.Helper()
	command := exec.CommandContext(l.Context(), "promtool", args...)
	command.Stdin = bytes.NewReader(input)
	if printed, err := command.CombinedOutput(); err != nil {
		l.Errorf("promtool %v: %v: %s", args, err, printed)
	}
}

func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	text, err := os.ReadFile(monitoring + "/dashboard.json")
	must(t, err)
	must(t, json.Unmarshal(text, &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no query")
	}
	return queries
}

func TestPrometheusWatchesACluster(t *testing.T) {
	for _, program := range []string{"prometheus", "promtool"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed, so the monitoring examples are not tried", program)
		}
	}
	l := newLab(t, 2)
	l.newNode()
	l.site.broken = func(path string) bool { return path == "/leaf-0" }
	l.keys["fetch.retry_wait"] = "10ms"
	var targets []string
	for _, n := range l.nodes {
		targets = append(targets, netip.AddrPortFrom(n.address, adminPort).String())
		n.keys["admin.listen"] = targets[len(targets)-1]
	}
	start(l.nodes[:2]...)
	server := l.startPrometheus(targets)
	gives := func(query string) {
		t.Helper()
		l.until("a result for "+query, func() bool { return server.gives(query) })
	}
	gives("sum(troupe_frontier_retries) > 0")
	start(l.nodes[2])
	gives(`count(troupe_partitions{as="owner"} >= 85) == 3 and sum(troupe_leader) == 1`)

	l.promtool(nil, "check", "config", monitoring+"/prometheus.yml")
	page, err := get("http://" + targets[0] + "/metrics")
	must(t, err)
	l.promtool(page, "check", "metrics")
	for _, query := range dashboardQueries(t) {
		gives(query)
	}
	rules, err := os.ReadFile(monitoring + "/alerts.yml")
	must(t, err)
	for _, name := range regexp.MustCompile(`troupe_\w+`).FindAllString(string(rules), -1) {
		gives(name)
	}
	for _, counter := range regexp.MustCompile(`# TYPE (troupe_\w+) counter`).FindAllStringSubmatch(string(page), -1) {
		gives(counter[1])
		if server.gives("resets(" + counter[1] + "[5m]) > 0") {
			t.Errorf("%s fell while partitions moved", counter[1])
		}
	}
	if server.gives(`ALERTS{alertstate="firing"}`) {
		t.Error("an alert fires on a healthy cluster")
	}
	kill(l.nodes[2])
	gives(`ALERTS{alertname="TroupeNodeDead"}`)
}
