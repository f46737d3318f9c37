// Package cluster lets several nodes share one crawl.
//
// The nodes agree on a small [Group] state. The [Leader] changes it and grants the
// permits under which nodes fetch; a [Replicator] keeps a second copy of each
// partition. Those are state machines that are given the time and do no I/O. The
// [Mesh] has the sockets: gossip, raft and messages.
//
// The package serves package actors, which is the API for other programs.
package cluster
