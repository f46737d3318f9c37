package cluster

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

const groupFormat = 1

// groupHeader is the line of JSON with which an encoded Group starts. The packed assignments follow it.
type groupHeader struct {
	Format int `json:"format"`
	*Group
	*wantedCounts
	Nodes []string `json:"nodes"` // the ids that the packed assignments refer to
}

// DecodeGroup reads a state that a [Leader] has proposed, or has sent with a grant.
func DecodeGroup(data []byte) (*Group, error) {
	g := new(Group)
	header := groupHeader{Group: g, wantedCounts: &g.wanted}
	line, packed, _ := bytes.Cut(data, []byte{'\n'})
	err := json.Unmarshal(line, &header)
	if header.Format > groupFormat {
		return nil, fmt.Errorf("the cluster's state has format %d and this release reads up to %d; upgrade this node", header.Format, groupFormat)
	}
	if err == nil {
		err = g.Parts.unpack(header.Nodes, packed)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's state: %w", err)
	}
	return g, nil
}

// encode returns the form that is stored and sent.
func (g *Group) encode() []byte {
	nodes, packed := g.Parts.pack()
	line, _ := json.Marshal(groupHeader{groupFormat, g, &g.wanted, nodes}) // plain values cannot fail
	return slices.Concat(line, []byte{'\n'}, packed)
}

func (a *Assignment) fields() ([4]*string, [3]*uint64) {
	return [...]*string{&a.Owner, &a.Follower, &a.Learner, &a.Heir}, [...]*uint64{&a.Epoch, &a.learnerSince, &a.YieldsSince}
}

// pack encodes the assignments as varints, with each node id as its index in nodes.
// JSON would be slow to read, and every node reads every new state.
func (all *Assignments) pack() (nodes []string, packed []byte) {
	nodes, packed = []string{""}, make([]byte, 0, 8*len(all))
	for p := range all {
		ids, numbers := all[p].fields()
		for _, id := range ids {
			i := slices.Index(nodes, *id)
			if i < 0 {
				i, nodes = len(nodes), append(nodes, *id)
			}
			packed = binary.AppendUvarint(packed, uint64(i))
		}
		for _, n := range numbers {
			packed = binary.AppendUvarint(packed, *n)
		}
	}
	return nodes, packed
}

var errAssignments = errors.New("the list of partitions is damaged")

func (all *Assignments) unpack(nodes []string, packed []byte) error {
	for p := range all {
		ids, numbers := all[p].fields()
		for _, id := range ids {
			i, size := binary.Uvarint(packed)
			if size <= 0 || i >= uint64(len(nodes)) {
				return errAssignments
			}
			*id, packed = nodes[i], packed[size:]
		}
		for _, n := range numbers {
			value, size := binary.Uvarint(packed)
			if size <= 0 {
				return errAssignments
			}
			*n, packed = value, packed[size:]
		}
	}
	return nil
}
