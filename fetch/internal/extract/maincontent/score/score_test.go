package score

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
)

func TestWeightsFitTheModel(t *testing.T) {
	var written bytes.Buffer
	if err := Trained().Write(&written); err != nil || !bytes.Equal(written.Bytes(), weights) {
		t.Fatalf("the weights have another layout than Model (%v); make them again with ../train", err)
	}
	for round, forest := range []*Forest{&Trained().First, &Trained().Second} {
		for _, tree := range forest {
			for _, split := range tree.Splits {
				if int(split.Feature) >= Features || round == 0 && int(split.Feature) >= FirstRoundFeatures || split.Threshold >= Levels {
					t.Fatalf("round %d has the split %+v", round, split)
				}
			}
		}
	}
}

func TestEightRowsAtOnceEqualOneAtATime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var table Table
	table.Resize(21)
	for i := range table.values {
		table.values[i] = uint8(random.IntN(Levels))
	}
	for _, tree := range &Trained().Second {
		sums := make([]int32, 24)
		tree.AddTo(sums, &table)
		for row := range table.Rows {
			leaf := 0
			for level, split := range tree.Splits {
				if table.Column(int(split.Feature))[row] > split.Threshold {
					leaf |= 1 << level
				}
			}
			if sums[row] != int32(tree.Leaves[leaf]) {
				t.Fatalf("row %d: got %d, want %d", row, sums[row], tree.Leaves[leaf])
			}
		}
	}
}

// A page's text must not depend on the page before it, or a recrawl would see changes that are none.
func TestReusedPageScoresAsANewOne(t *testing.T) {
	tags := strings.Fields(`<div> </div> </div> <p> <h1> </h1> <li> <nav> </nav> <a\thref=x> </a> <pre> </pre> <img> <td> <table> one, Two. 345`)
	random := rand.New(rand.NewPCG(1, 2))
	var reused Page
	for range 200 {
		page := "word"
		for range random.IntN(200) {
			page += strings.ReplaceAll(tags[random.IntN(len(tags))], `\t`, " ")
		}
		doc, err := html.Parse(strings.NewReader(page))
		if err != nil {
			t.Fatal(err)
		}
		var o outline.Outline
		if err := o.Read(outline.Body(doc), outline.Options{}, func(int) error { return nil }); err != nil {
			t.Fatal(err)
		}
		var fresh Page
		Trained().Score(&fresh, &o)
		Trained().Score(&reused, &o)
		if !slices.Equal(fresh.Probability, reused.Probability) || slices.Max(reused.Table.values) >= Levels {
			t.Fatalf("%s\n got %v\nwant %v", page, reused.Probability, fresh.Probability)
		}
	}
}
