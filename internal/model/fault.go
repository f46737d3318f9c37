package model

import "time"

// OwnFault is a fault of this machine that stopped a request. It says nothing about
// the URL, so it costs no try and never becomes an outcome. The zero value is no fault.
type OwnFault string

// The kinds of own fault.
const (
	FaultNetwork  OwnFault = "network"  // there is no route, or no local port or buffer is free
	FaultResolver OwnFault = "resolver" // the resolver fails for every name
	FaultFiles    OwnFault = "files"    // the process may open no more files
	FaultDisk     OwnFault = "disk"     // a large body cannot be written to the spool folder, or read back
	FaultPDFium   OwnFault = "pdfium"   // the reader of PDF files cannot start
)

// OutageLimit is how long a run waits for own faults to end.
const OutageLimit = 5 * time.Minute

// Describe says what is wrong, with the text of the error that showed it.
func (f OwnFault) Describe(detail string) string {
	what := "this machine has a fault"
	switch f {
	case FaultNetwork:
		what = "the network cannot be reached"
	case FaultResolver:
		what = "the DNS resolver fails for every name"
	case FaultFiles:
		what = "the process may open no more files; raise `ulimit -n`"
	case FaultDisk:
		what = "large bodies cannot be stored in the crawl's folder"
	case FaultPDFium:
		what = "this machine cannot read PDF files"
	}
	return what + " (" + detail + ")"
}
