package report

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"iter"
	"strings"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
)

var (
	//go:embed report.html
	pageTemplate string
	//go:embed report.css
	pageStyle string
	//go:embed report.js
	pageScript string
)

type htmlSection struct {
	Kind      Kind
	Title     string
	Count     int
	HasFaults bool
	Rows      iter.Seq[listedRow]
}

type htmlPage struct {
	Site, Period, Progress, Summary string
	Unfinished, HasBaseline         bool
	Faults                          int
	Notes                           []string
	Sections                        []htmlSection
	Mended                          []findingID
	Hosts                           []*totals

	Style      template.CSS
	Script     template.JS
	ScriptHash string // by which the page's policy allows that script and no other
}

func writeHTML(w io.Writer, a *audit) error {
	script := strings.ReplaceAll(pageScript, "\r", "") // a browser hashes the text without them
	hash := sha256.Sum256([]byte(script))
	view := htmlPage{
		Site: a.site(), Period: a.overview.period(), Progress: a.progress(), Summary: a.summary(),
		Unfinished: a.Queue.URLs > 0, HasBaseline: a.Baseline != nil, Faults: a.faults,
		Notes: a.notes(), Mended: a.mended(), Hosts: a.overview.busiestHosts(),
		Style: template.CSS(pageStyle), Script: template.JS(script), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	for k := range kinds {
		if a.count(k) > 0 {
			view.Sections = append(view.Sections, htmlSection{k, k.names().title, a.count(k), a.hasNewFault(k), a.in(k)})
		}
	}
	t, err := template.New("report").Funcs(template.FuncMap{"line": outputs.Line, "size": size, "isWeb": isWebURL}).Parse(pageTemplate)
	if err == nil {
		err = t.Execute(w, view)
	}
	return cmp.Or(a.err, err)
}

func isWebURL(url string) bool {
	return strings.HasPrefix(url, "http://") || strings.HasPrefix(url, "https://")
}
