// Package storage is the contract between a node's durable store and its users:
// what can be read, and what a commit holds. Package persistence implements it on
// disk, and package memstore in memory.
package storage
