package message

import "github.com/troupe-crawler/troupe/internal/wire"

// From the Renderer to its tabs.
type (
	// OpenTab starts to render a job. It is answered with one [TabClosed].
	OpenTab struct {
		Tab uint64
		Job *wire.RenderJob
	}
	// CloseTab abandons a tab's page. [TabClosed] still follows.
	CloseTab struct{ Tab uint64 }
	// AnswerTab answers a [TabRequested].
	AnswerTab struct {
		Call   uint64
		Answer *wire.SubrequestAnswer
	}
)

func (OpenTab) receiver() Receiver   { return ToTabs }
func (CloseTab) receiver() Receiver  { return ToTabs }
func (AnswerTab) receiver() Receiver { return ToTabs }
