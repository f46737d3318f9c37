package model

// OwnFault is a fault of this machine that stopped a request. It says nothing about
// the URL, so it costs no try and never becomes an outcome. The zero value is no fault.
type OwnFault string

// The kinds of own fault.
const (
	FaultNetwork  OwnFault = "network"  // there is no route, or no local port or buffer is free
	FaultResolver OwnFault = "resolver" // the resolver fails for every name
	FaultFiles    OwnFault = "files"    // the process may open no more files
	FaultDisk     OwnFault = "disk"     // a large body cannot be written to the spool folder, or read back
)
