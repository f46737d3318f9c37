package browser

import "github.com/chromedp/cdproto/cdp"

// frames knows which of a page's frames are under another site's control, as an advertisement is.
type frames struct {
	main    cdp.FrameID
	parents map[cdp.FrameID]cdp.FrameID
	foreign map[cdp.FrameID]bool // those that have loaded a document of another site
}

func newFrames(main cdp.FrameID) frames {
	return frames{main: main, parents: map[cdp.FrameID]cdp.FrameID{}, foreign: map[cdp.FrameID]bool{}}
}

// isForeign reports whether a frame, or one that it lies in, has loaded another site's document. A frame's first
// request may arrive before the event that names its parent, so an unknown frame is foreign if any frame is.
func (f *frames) isForeign(frame cdp.FrameID) bool {
	for frame != f.main {
		parent, known := f.parents[frame]
		if f.foreign[frame] || !known {
			return len(f.foreign) > 0
		}
		frame = parent
	}
	return false
}
