// Package clustertest uses clusters of real troupe processes as an operator would.
//
// It has only tests. They need Linux, where all of 127/8 is loopback. The one that
// cuts a real network needs root, and is run by `make test-network`.
package clustertest
