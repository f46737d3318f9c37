package main

import (
	"fmt"
	"strings"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/facts"
)

// accuracy counts how one fact compares with its labels.
type accuracy struct{ labelled, right, missing, unlabelled, extra int }

func (a *accuracy) add(got, wanted string, right bool) {
	switch {
	case wanted == "":
		a.unlabelled++
		if got != "" {
			a.extra++
		}
		return
	case got == "":
		a.missing++
	case right:
		a.right++
	}
	a.labelled++
}

func (a accuracy) String() string {
	return fmt.Sprintf("right on %d of %d labelled pages, missing on %d; given on %d of %d others", a.right, a.labelled, a.missing, a.extra, a.unlabelled)
}

// sameAuthor reports whether all the words of one name are in the other, since labels differ on
// whether titles such as "MD" are a part of a name.
func sameAuthor(got, wanted string) bool {
	o := overlapOf(words(strings.ToLower(got)), words(strings.ToLower(wanted)))
	return o.both > 0 && o.both == min(o.got, o.wanted)
}

// scoreCredits prints the accuracy of the author and the date, which only the mixed set labels.
func scoreCredits(examples []*example) error {
	var author, published accuracy
	for _, e := range examples {
		if e.set != mixed {
			continue
		}
		got, err := facts.Credits(e.doc, unlimited)
		if err != nil {
			return err
		}
		author.add(got.Author, e.Author, sameAuthor(got.Author, e.Author))
		published.add(got.Published, e.Published, got.Published == e.Published)
	}
	fmt.Printf("author: %v\npublished: %v\n", author, published)
	return nil
}

func unlimited(int) error { return nil }
