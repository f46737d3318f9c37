// Package wire holds the protobuf messages that can cross between nodes. After
// changing a .proto file, run `make generate`.
package wire
