package maincontent

import (
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
)

// skippedIn adds the elements that an outline skipped to omit, which may be nil.
func skippedIn(o *outline.Outline, omit map[*html.Node]bool) map[*html.Node]bool {
	if omit == nil {
		omit = make(map[*html.Node]bool, len(o.Skipped)+32)
	}
	for _, n := range o.Skipped {
		omit[n] = true
	}
	return omit
}

// selectionOf turns a choice of blocks into nodes.
func selectionOf(o *outline.Outline, keep []bool) Selection {
	keptBlocks := make(runningSum, len(keep)+1)
	for i, kept := range keep {
		keptBlocks[i+1] = keptBlocks[i]
		if kept {
			keptBlocks[i+1]++
		}
	}
	keptIn := func(e *outline.Element) int32 { return keptBlocks.in(e.Blocks) }

	root := rootOf(o, keptIn)
	omit := skippedIn(o, nil)
	for i := root + 1; i < o.Elements[root].Next; {
		e := &o.Elements[i]
		switch kept := keptIn(e); {
		case e.Blocks.Len() == 0:
			if !keepsTextless(e, &o.Elements[e.Parent], keep) {
				omit[e.Node] = true
			}
		case kept == 0:
			omit[e.Node] = true
		case kept < e.Blocks.Len():
			i++
			continue
		}
		i = e.Next
	}
	for _, text := range o.Texts {
		if !keep[text.Block] && keptIn(&o.Elements[text.Element]) > 0 {
			omit[text.Node] = true
		}
	}
	return Selection{Roots: []*html.Node{o.Elements[root].Node}, Omit: omit}
}

// rootOf descends to the kept blocks for as long as that leaves other blocks behind, so that the
// tables and lists that lay out a page are not taken for a part of its content.
func rootOf(o *outline.Outline, keptIn func(*outline.Element) int32) (root int32) {
	total := keptIn(&o.Elements[0])
	for i := int32(1); total > 0 && i < o.Elements[root].Next && o.Elements[root].Blocks.Len() > total; {
		e := &o.Elements[i]
		if !e.Holder || keptIn(e) < total {
			i = e.Next
			continue
		}
		switch e.Node.DataAtom {
		case atom.Tbody, atom.Thead, atom.Tfoot, atom.Tr: // these make sense only in their table
		default:
			root = i
		}
		i++
	}
	return root
}

// keepsTextless decides on an element without text, such as a picture or a rule, by the blocks
// before and after it.
func keepsTextless(e, parent *outline.Element, keep []bool) bool {
	at := e.Blocks.Start
	before, after := parent.Blocks.Has(at-1) && keep[at-1], parent.Blocks.Has(at) && keep[at]
	switch e.Node.DataAtom {
	case atom.Td, atom.Th, atom.Br:
		return true
	case atom.Img, atom.Picture, atom.Figure, atom.P, atom.Script:
		return before || after
	}
	return before && after || (before || after) && e.Images == 1
}
