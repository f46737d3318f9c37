package gossip

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net"
	"net/netip"
	"time"
)

const (
	askProtocol = "troupe-ask/1"
	callTimeout = 2 * time.Second
	maxExchange = 1 << 20
)

// Request is what one node wants of another.
type Request int

// The requests. Each is answered with the node's card.
const (
	Introduce Request = iota
	Describe          // its settings, key by key
	Promise           // to let no other node found a cluster for a while
	Release           // from that promise
)

type question struct {
	From    Card    `json:"from"`
	Request Request `json:"request"`
}

// Answer is a node's word at this moment, where gossip may be behind.
type Answer struct {
	Card     Card              `json:"card"`
	Digest   map[string]string `json:"digest,omitempty"`
	Promised bool              `json:"promised,omitempty"`
}

// Hash sums up a digest of settings for a [Card].
func Hash(digest map[string]string) string {
	if len(digest) == 0 {
		return ""
	}
	sorted, _ := json.Marshal(digest)
	sum := sha256.Sum256(sorted)
	return hex.EncodeToString(sum[:12])
}

// Ask puts a request to whichever node is at an address.
func (g *Gossip) Ask(address netip.AddrPort, request Request) (Answer, error) {
	var answer Answer
	conn, err := g.transport.sockets.Dial(address.String(), askProtocol, callTimeout)
	if err != nil {
		return answer, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(callTimeout))
	if err = json.NewEncoder(conn).Encode(question{From: g.Self(), Request: request}); err == nil {
		err = json.NewDecoder(io.LimitReader(conn, maxExchange)).Decode(&answer)
	}
	return answer, err
}

func (g *Gossip) answer(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(callTimeout))
	var q question
	if json.NewDecoder(io.LimitReader(conn, maxExchange)).Decode(&q) != nil {
		return
	}
	answer := Answer{Card: g.Self()}
	switch {
	case otherCrawl(answer.Card.Crawl, q.From.Crawl):
		g.mu.Lock()
		g.complaint = Complaint{Text: g.refuse(q.From), At: time.Now()}
		g.mu.Unlock()
	case q.Request == Describe:
		answer.Digest = g.o.Digest
	case q.Request == Promise || q.Request == Release:
		answer.Promised = g.o.Pledge(q.From.ID, q.Request)
	}
	_ = json.NewEncoder(conn).Encode(answer) // the asker tries again
}
