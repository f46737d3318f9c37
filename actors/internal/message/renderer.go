package message

import (
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// From a Frontier to a Renderer. The first two may come from any node.
type (
	// RenderOrder brings jobs, and says which jobs and subrequests the Frontier still has.
	RenderOrder struct{ *wire.RenderOrder }
	// SubrequestAnswer answers a [Subrequest].
	SubrequestAnswer struct{ *wire.SubrequestAnswer }
	// Owners is the group state, which says which node owns each partition.
	Owners struct{ *cluster.Group }
)

// From the tabs to the Renderer.
type (
	// TabRequested passes on a page's subrequest. It is answered with one [AnswerTab], unless the tab closes first.
	TabRequested struct {
		Tab, Call uint64 // Call is unique on the node
		Request   *wire.Subrequest
	}
	// TabWithdrew says that the page no longer waits for the answer to a call.
	TabWithdrew struct{ Call uint64 }
	// TabClosed answers [OpenTab] with what rendering.Browser.Render returned.
	TabClosed struct {
		Tab    uint64
		Result *wire.Result
		Err    error
	}
)

func (RenderOrder) receiver() Receiver      { return ToRenderer }
func (SubrequestAnswer) receiver() Receiver { return ToRenderer }
func (Owners) receiver() Receiver           { return ToRenderer }
func (TabRequested) receiver() Receiver     { return ToRenderer }
func (TabWithdrew) receiver() Receiver      { return ToRenderer }
func (TabClosed) receiver() Receiver        { return ToRenderer }
