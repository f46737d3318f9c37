package storage

// Step is a point at which a Store's writing can fail, and at which tests inject failures.
type Step uint8

// The steps, in the order of a commit. A failure before StepApply, or before
// StepMark where there is one, undoes the commit; a later failure leaves it committed.
const (
	StepList     Step = iota // add a new output file to the catalog
	StepCreate               // create it
	StepAppend               // append the records
	StepSync                 // sync an output file
	StepJournal              // oversize commits only: write a piece of the journal
	StepMark                 // oversize commits only: mark the journal complete
	StepApply                // write a transaction
	StepClear                // oversize commits only: delete the journal
	StepIndex                // write a full WARC file's CDXJ index
	StepSeal                 // record a file as sealed, when it is full or at Close
	StepManifest             // write the manifest
)

// Steps lists every Step.
func Steps() []Step {
	var all []Step
	for s := StepList; s <= StepManifest; s++ {
		all = append(all, s)
	}
	return all
}

func (s Step) String() string {
	return [...]string{"list", "create", "append", "sync", "journal", "mark", "apply", "clear", "index", "seal", "manifest"}[s]
}
