package verify

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/sealed"
)

// State is what a node's state says of its output.
type State struct {
	Dir      string // the crawl's folder
	NodeID   string
	Outcomes int64 // that the output must have at least
}

// checkOutcomes reads the JSONL lines, and compares their number with the states and with the crawl's tally.
func (v *verifier) checkOutcomes() error {
	crawl, err := outputs.Open(v.ctx, v.Dirs)
	if err != nil && !errors.Is(err, outputs.ErrNoOutput) {
		return v.asFault(err)
	}
	if len(v.listing.Files) == 0 && v.listing.UploadedTo() != "" {
		return err // nothing was checked, and the error names the bucket
	}
	if crawl != nil {
		defer crawl.Close()
		if sentence := crawl.UploadsUnfinished(); sentence != "" {
			v.Note(sentence)
		}
		v.summary.Outcomes, _ = crawl.LinesOf("")
	}
	for _, state := range v.States {
		v.compare(state, crawl)
	}
	// The tally does not know of uploads.
	if crawl != nil && v.summary.Faults == 0 && !slices.ContainsFunc(v.listing.Absent, func(f sealed.File) bool { return f.Uploaded != "" }) {
		for _, sentence := range crawl.Missing() {
			v.fault("the tally", sentence)
		}
	}
	return nil
}

// compare is given no crawl if the folders have no file with visits.
func (v *verifier) compare(state State, crawl *outputs.Crawl) {
	found, countable := int64(0), true
	if crawl != nil {
		found, countable = crawl.LinesOf(state.NodeID)
	}
	for _, f := range v.listing.Absent { // all are uploaded, or else the files would not count as whole
		if strings.Contains(f.Name, state.NodeID) && strings.HasSuffix(f.Name, ".jsonl") {
			found += f.Outcomes
		}
	}
	switch {
	case found >= state.Outcomes:
	case !countable || len(v.listing.Absent) > 0 && found == 0:
		v.Note("the number of outcomes is not compared with the state in " + state.Dir + ", because some have no JSONL line")
	default:
		v.fault(state.Dir, fmt.Sprintf("the state in %s counts %d outcomes, but the output has %d; "+
			"name every folder that has its files or, if they are lost, fetch them again with `troupe retry --node NAME`", state.Dir, state.Outcomes, found))
	}
}
