package transport

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-crawler/troupe/internal/wire"
)

// Frames are lost, repeated and late here, as across broken connections.
func TestMessagesArriveWholeInOrderAndAtMostOnce(t *testing.T) {
	noise := make([]byte, 4*frameSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for seed := range uint64(12) {
		random, faulty := rand.New(rand.NewPCG(seed, 0)), seed > 4
		var q queue
		sent := map[uint64][]byte{}
		for number := uint64(1); number <= 50; number++ {
			sent[number] = noise[number:][:random.IntN(3*frameSize)>>random.IntN(20)]
			q.push(time.Time{}, number, sent[number])
		}
		var frames [][]*wire.FramePiece
		for !q.empty() {
			frames = append(frames, q.take())
		}
		var s sender
		var last, count uint64
		for i, frame := range frames {
			if size := proto.Size(&wire.Frame{Pieces: frame}); size > frameSize {
				t.Fatalf("seed %d: a frame of %d bytes", seed, size)
			}
			if faulty && random.IntN(4) == 0 {
				frame = frames[random.IntN(i+1)]
			}
			for _, piece := range frame {
				if whole, ok := s.add(piece); ok {
					if piece.Number <= last || !bytes.Equal(whole, sent[piece.Number]) {
						t.Fatalf("seed %d: message %d is damaged, or follows %d", seed, piece.Number, last)
					}
					last, count = piece.Number, count+1
				}
			}
		}
		if q.bytes != 0 || (!faulty && count != 50) {
			t.Fatalf("seed %d: %d messages arrived, and %d bytes still count as queued", seed, count, q.bytes)
		}
	}
}

func TestAQueueIsBounded(t *testing.T) {
	for _, size := range []int{4 << 10, 1 << 20} {
		var q queue
		message := make([]byte, size)
		most := maxQueued/(size+overhead) + 2
		for number := range uint64(most + 10) {
			q.push(time.Time{}, number+1, message)
		}
		if len(q.messages) > most || len(q.messages) < most-2 {
			t.Errorf("%d messages of %d bytes wait", len(q.messages), size)
		}
	}
}

func TestALongMessageCrowdsOutNoOther(t *testing.T) {
	var q queue
	for number, size := range []int{10, maxQueued + 1, 10} {
		q.push(time.Time{}, uint64(number+1), make([]byte, size))
	}
	if len(q.messages) != 3 {
		t.Errorf("%d of 3 messages wait", len(q.messages))
	}
}

func TestOldAndHalfSentMessagesExpire(t *testing.T) {
	var q queue
	q.push(time.Unix(1, 0), 1, make([]byte, 2*frameSize))
	q.push(time.Unix(2, 0), 2, nil)
	q.push(time.Unix(4, 0), 3, nil)
	q.take()
	for _, s := range []struct{ before, first int64 }{{0, 2}, {3, 3}} {
		q.expire(time.Unix(s.before, 0))
		if int64(q.messages[0].number) != s.first {
			t.Errorf("from second %d, message %d is first", s.before, q.messages[0].number)
		}
	}
}

func TestAnUrgentMessageOvertakesALongOne(t *testing.T) {
	var (
		q       queue
		s       sender
		lengths []int
	)
	q.push(time.Time{}, 1, make([]byte, 3*frameSize))
	q.push(time.Time{}, 2, make([]byte, 20))
	for first := true; !q.empty(); first = false {
		for _, piece := range q.take() {
			if whole, ok := s.add(piece); ok {
				lengths = append(lengths, len(whole))
			}
		}
		for i := 0; first && i < 2*maxUrgent; i++ {
			q.pushUrgent(time.Time{}, 3, make([]byte, 5))
		}
	}
	if want := append(slices.Repeat([]int{5}, maxUrgent), 3*frameSize, 20); !slices.Equal(lengths, want) {
		t.Errorf("messages of %v bytes arrived, want %v", lengths, want)
	}
}
