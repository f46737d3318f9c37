package main

import (
	"os"
	"slices"
	"testing"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/score"
)

func TestLabelIsMatchedOnce(t *testing.T) {
	e := &example{label: label{Text: "Tides\nThe sea rises twice a day here.\nIt falls as often."}}
	if err := e.read([]byte(`<p>Home<p>The sea rises twice<h1>Tides</h1><p>The sea <b>rises</b> twice a day here.<p>It falls as often. Read all about it<p>Tides`)); err != nil {
		t.Fatal(err)
	}
	if want := []float32{0, 0, 1, 1, 0.5, 0}; !slices.Equal(e.targets, want) {
		t.Errorf("got %v, want %v", e.targets, want)
	}
}

// The weights belong to one set of features. This test fails if the features change, and the weights
// are not made again.
func TestWeightsStillFitTheLabelledPages(t *testing.T) {
	const folder = "../../../../../../shared/data/main-text"
	if _, err := os.Stat(folder); err != nil {
		t.Skip("no ../shared/data/main-text beside the repository")
	}
	examples, err := readExamples(folder, 25)
	if err != nil {
		t.Fatal(err)
	}
	var f1 mean
	for _, e := range examples {
		f1.add(e.compare(e.keptBy(score.Trained())).f1())
	}
	if got := f1.value(); got < 0.88 {
		t.Errorf("the mean F1 of %d pages is %.3f", len(examples), got)
	}
}
