package memstore

import (
	"bytes"

	"github.com/cespare/xxhash/v2"

	"github.com/troupe-crawler/troupe/internal/storage"
)

// node is an immutable treap; nil is the empty one. Ranks are hashes of the keys,
// which balances it without a source of randomness.
type node struct {
	key, value  []byte
	rank        uint64
	left, right *node
}

func (n *node) apply(ops storage.Ops) *node {
	for op := range storage.Ops(bytes.Clone(ops)).All() {
		if op.Value == nil {
			n = n.without(op.Key)
		} else {
			n = n.with(op.Key, op.Value)
		}
	}
	return n
}

// with returns a fresh root, which the caller may still change.
func (n *node) with(key, value []byte) *node {
	if n == nil {
		return &node{key: key, value: value, rank: xxhash.Sum64(key)}
	}
	c := *n
	switch order := bytes.Compare(key, n.key); {
	case order == 0:
		c.value = value
	case order < 0:
		c.left = n.left.with(key, value)
		if c.left.rank > c.rank {
			top := c.left
			c.left, top.right = top.right, &c
			return top
		}
	default:
		c.right = n.right.with(key, value)
		if c.right.rank > c.rank {
			top := c.right
			c.right, top.left = top.left, &c
			return top
		}
	}
	return &c
}

func (n *node) without(key []byte) *node {
	if n == nil {
		return nil
	}
	order := bytes.Compare(key, n.key)
	if order == 0 {
		return join(n.left, n.right)
	}
	c := *n
	if order < 0 {
		c.left = n.left.without(key)
	} else {
		c.right = n.right.without(key)
	}
	return &c
}

// join merges two trees, where all of low's keys are before high's.
func join(low, high *node) *node {
	switch {
	case low == nil:
		return high
	case high == nil:
		return low
	case low.rank > high.rank:
		c := *low
		c.right = join(low.right, high)
		return &c
	default:
		c := *high
		c.left = join(low, high.left)
		return &c
	}
}

// ascend visits the keys that are not before from, and reports whether it reached the end.
func (n *node) ascend(from []byte, visit func(*node) bool) bool {
	if n == nil {
		return true
	}
	if bytes.Compare(n.key, from) >= 0 && (!n.left.ascend(from, visit) || !visit(n)) {
		return false
	}
	return n.right.ascend(from, visit)
}
