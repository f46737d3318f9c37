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

// The requests. Each is answered with the node's NodeInfo.
const (
	GetInfo     Request = iota // asks for nothing more
	GetDigest                  // asks for the hash of each of its settings
	RequestVote                // asks for its bootstrap vote
	ReleaseVote                // gives that vote back
)

type question struct {
	From    NodeInfo `json:"from"`
	Request Request  `json:"request"`
}

// Answer is a node's direct answer to a Request. Unlike gossip, it is never out of date.
type Answer struct {
	Node   NodeInfo          `json:"card"`
	Digest map[string]string `json:"digest,omitempty"`
	Voted  bool              `json:"promised,omitempty"`
}

// Hash sums up a digest of settings for a [NodeInfo].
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
	answer := Answer{Node: g.Self()}
	switch {
	case otherCrawl(answer.Node.Crawl, q.From.Crawl):
		g.mu.Lock()
		g.rejection = Rejection{Text: g.refuse(q.From), At: time.Now()}
		g.mu.Unlock()
	case q.Request == GetDigest:
		answer.Digest = g.o.Digest
	case q.Request == RequestVote || q.Request == ReleaseVote:
		answer.Voted = g.o.Vote(q.From.ID, q.Request)
	}
	_ = json.NewEncoder(conn).Encode(answer) // the asker tries again
}
