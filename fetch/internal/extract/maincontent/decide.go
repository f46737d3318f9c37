package maincontent

import "github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"

// keepUnmarked keeps the blocks of the main landmark, or of the page if it has none, that are not
// marked as boilerplate.
func keepUnmarked(o *outline.Outline) []bool {
	keep := make([]bool, len(o.Blocks))
	main := &o.Elements[0]
	for i := range o.Elements {
		if e := &o.Elements[i]; e.Marks&(outline.Main|outline.Landmark) == outline.Main|outline.Landmark {
			main = e
			break
		}
	}
	for i := main.Blocks.Start; i < main.Blocks.End; i++ {
		keep[i] = true
	}
	for i := int32(0); int(i) < len(o.Elements); {
		if e := &o.Elements[i]; e.Marks&outline.Boilerplate != 0 && e.Blocks.Len() < main.Blocks.Len() {
			clear(keep[e.Blocks.Start:e.Blocks.End])
			i = e.Next
		} else {
			i++
		}
	}
	return keep
}
