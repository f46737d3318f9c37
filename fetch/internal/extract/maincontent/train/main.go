// Command train makes the weights of the main-content model from two public sets of labelled pages,
// and scores the model. The same pages give the same weights.
//
//	go run ./fetch/internal/extract/maincontent/train -data FOLDER -out fetch/internal/extract/maincontent/score/weights.bin
//	go run ./fetch/internal/extract/maincontent/train -data FOLDER -held-out
//
// With neither -out nor -held-out, it scores the weights that are built in. docs/performance.md names
// the data sets. FOLDER has the folders articles and mixed, each with html/ID.html.gz for each page
// and with truth.json.gz, an object from ID to the page's kind, text, author and published.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/score"
)

func main() {
	data := flag.String("data", "", "the folder of labelled pages")
	out := flag.String("out", "", "train on all pages, and write the weights to this file")
	heldOut := flag.Bool("held-out", false, "score each fifth of the sites with a model trained on the others")
	flag.Parse()
	if err := trainAndScore(*data, *out, *heldOut); err != nil {
		fmt.Fprintln(os.Stderr, "train:", err)
		os.Exit(1)
	}
}

func trainAndScore(data, out string, heldOut bool) error {
	if data == "" {
		return errors.New("name the folder of labelled pages with -data")
	}
	examples, err := readExamples(data, 1)
	if err != nil {
		return err
	}
	if heldOut {
		kept := map[*example][]bool{}
		for fold := range folds {
			inside, rest := split(examples, fold, "outer")
			m := fit(rest)
			for _, e := range inside {
				kept[e] = e.keptBy(m)
			}
		}
		fmt.Println("held out:", summary(examples, func(e *example) []bool { return kept[e] }))
		return nil
	}
	var m *score.Model
	if out == "" {
		m = score.Trained()
	} else {
		m = fit(examples)
		var weights bytes.Buffer
		if err := m.Write(&weights); err != nil {
			return err
		}
		if err := os.WriteFile(out, weights.Bytes(), 0o644); err != nil {
			return err
		}
	}
	fmt.Println("fitted:", summary(examples, func(e *example) []bool { return e.keptBy(m) }))
	return scoreCredits(examples)
}

func (e *example) keptBy(m *score.Model) []bool {
	m.Score(&e.page, &e.outline)
	return maincontent.Decide(&e.outline, &e.page)
}
