package remote

import (
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Wrap puts a message into an envelope for another node. It panics on a message that never leaves its node.
func Wrap(m message.Message) *wire.Envelope {
	e := new(wire.Envelope)
	switch m := m.(type) {
	case message.Hello:
		e.Message = &wire.Envelope_Hello{Hello: m.Hello}
	case message.Order:
		e.Message = &wire.Envelope_Order{Order: m.Order}
	case message.Result:
		e.Message = &wire.Envelope_Result{Result: m.Result}
	case message.Delivery:
		e.Message = &wire.Envelope_Delivery{Delivery: m.Delivery}
	case message.Receipt:
		e.Message = &wire.Envelope_Receipt{Receipt: m.Receipt}
	case message.Replicate:
		e.Message = &wire.Envelope_Replicate{Replicate: m.Replicate}
	case message.Applied:
		e.Message = &wire.Envelope_Applied{Applied: m.Applied}
	case message.Beat:
		e.Message = &wire.Envelope_Beat{Beat: m.Beat}
	case message.Grant:
		e.Message = &wire.Envelope_Grant{Grant: m.Grant}
	case message.Probe:
		e.Message = &wire.Envelope_Probe{Probe: m.Probe}
	case message.Question:
		e.Message = &wire.Envelope_Ask{Ask: m.Ask}
	case message.Command:
		e.Message = &wire.Envelope_Ask{Ask: m.Ask}
	case message.StatusQuestion:
		e.Message = &wire.Envelope_Ask{Ask: m.Ask}
	case message.Answer:
		e.Message = &wire.Envelope_Answer{Answer: m.Answer}
	case message.RendererHello:
		e.Message = &wire.Envelope_RendererHello{RendererHello: m.RendererHello}
	case message.RenderOrder:
		e.Message = &wire.Envelope_RenderOrder{RenderOrder: m.RenderOrder}
	case message.Rendered:
		e.Message = &wire.Envelope_Rendered{Rendered: m.Result}
	case message.Subrequest:
		e.Message = &wire.Envelope_Subrequest{Subrequest: m.Subrequest}
	case message.SubrequestAnswer:
		e.Message = &wire.Envelope_SubrequestAnswer{SubrequestAnswer: m.SubrequestAnswer}
	default:
		panic(message.Unhandled("link to other nodes", m))
	}
	return e
}

// Unwrap takes the message out of an envelope. It returns nil for a kind that a newer release has added.
func Unwrap(e *wire.Envelope) message.Message {
	switch m := e.Message.(type) {
	case *wire.Envelope_Hello:
		return message.Hello{Hello: m.Hello}
	case *wire.Envelope_Order:
		return message.Order{Order: m.Order}
	case *wire.Envelope_Result:
		return message.Result{Result: m.Result}
	case *wire.Envelope_Delivery:
		return message.Delivery{Delivery: m.Delivery}
	case *wire.Envelope_Receipt:
		return message.Receipt{Receipt: m.Receipt}
	case *wire.Envelope_Replicate:
		return message.Replicate{Replicate: m.Replicate}
	case *wire.Envelope_Applied:
		return message.Applied{Applied: m.Applied}
	case *wire.Envelope_Beat:
		return message.Beat{Beat: m.Beat}
	case *wire.Envelope_Grant:
		return message.Grant{Grant: m.Grant}
	case *wire.Envelope_Probe:
		return message.Probe{Probe: m.Probe}
	case *wire.Envelope_Ask:
		return message.ForAsk(m.Ask)
	case *wire.Envelope_Answer:
		return message.Answer{Answer: m.Answer}
	case *wire.Envelope_RendererHello:
		return message.RendererHello{RendererHello: m.RendererHello}
	case *wire.Envelope_RenderOrder:
		return message.RenderOrder{RenderOrder: m.RenderOrder}
	case *wire.Envelope_Rendered:
		return message.Rendered{Result: m.Rendered}
	case *wire.Envelope_Subrequest:
		return message.Subrequest{Subrequest: m.Subrequest}
	case *wire.Envelope_SubrequestAnswer:
		return message.SubrequestAnswer{SubrequestAnswer: m.SubrequestAnswer}
	}
	return nil
}
