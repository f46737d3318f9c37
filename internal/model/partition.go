package model

// Partition is one of the fixed shares of all hosts, and the first part of every stored key.
type Partition uint16

// Partitions is the number of partitions.
const Partitions = 256
