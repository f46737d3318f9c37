// Package persistence keeps a node's state in Badger and its output in files, and
// commits the two together.
//
// A commit appends to the output files and syncs them, then writes one synced
// transaction that holds the state and the files' new lengths. [Open] cuts each
// file back to its committed length, so a record is in the output exactly when
// the state that goes with it is in the store.
//
// It does not know what keys and values mean: package frontier does. Start with
// [Identity], then [Open] and [Store.Commit].
package persistence
