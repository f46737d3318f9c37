package message

import (
	"encoding/json"
	"errors"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// To package control, from any node.
type (
	// StatusQuestion asks for the receiving node's part of the status. An [Answer] follows.
	StatusQuestion struct{ *wire.Ask }
	// Answer goes to the call that waits for it.
	Answer struct{ *wire.Answer }
)

func (StatusQuestion) receiver() Receiver { return ToControl }
func (Answer) receiver() Receiver         { return ToControl }

// ErrElsewhere makes the caller ask again: the partition or the leadership is not here, or not yet.
var ErrElsewhere = errors.New("not here")

// ErrFailed marks an answer that could not be made, and that asking again would not mend.
var ErrFailed = errors.New("the crawl's state could not be read")

// Reply builds the Answer to ask: a value, or an error that the operator should read.
func Reply[T any](ask *wire.Ask, value T, err error) Effect {
	answer := &wire.Answer{Id: ask.Id}
	switch {
	case errors.Is(err, api.ErrNotFound):
		answer.Code, answer.Value = wire.Answer_NOT_FOUND, []byte(err.Error())
	case errors.Is(err, api.ErrInvalid):
		answer.Code, answer.Value = wire.Answer_INVALID, []byte(err.Error())
	case errors.Is(err, ErrFailed):
		answer.Code, answer.Value = wire.Answer_FAILED, []byte(err.Error())
	case err != nil:
		answer.Code = wire.Answer_ELSEWHERE
	default:
		answer.Value, _ = json.Marshal(value) // the API's values are plain, so they always encode
	}
	return Effect{ask.Node, Answer{answer}}
}

// Refuse builds an Answer that has only an error.
func Refuse(ask *wire.Ask, err error) Effect { return Reply(ask, false, err) }

// ForAsk returns the message that takes ask to the receiver of its verb in a cluster.
func ForAsk(ask *wire.Ask) Message {
	switch {
	case ask.Verb == wire.Ask_STATUS:
		return StatusQuestion{ask}
	case IsCommand(ask.Verb):
		return Command{ask}
	}
	return Question{ask}
}
