// Package sim is the deterministic simulator; all of it is in test files.
//
// It runs the four actors' state machines, and through them the frontier, the leader
// and replication, on a simulated clock, network, disk and web. One seed decides
// the world and its faults, so a failure replays exactly. Raft and the supervisor
// are stand-ins; sockets, Badger and the parsers are left to their own tests.
package sim
