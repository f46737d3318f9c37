// Package verify checks that the output of a crawl is what the crawl wrote.
//
// It reads every byte of every file, makes no request, and goes on after a fault. Start with [Run].
package verify

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/cmd/internal/captures"
	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/sealed"
)

// Options say what [Run] checks.
type Options struct {
	Dirs []string // crawls' folders, or their output folders
	// States are the counts of the nodes whose states could be read before the output was.
	States []State
	Fault  func(string) // is told of each thing that is wrong
	Note   func(string) // is told of what could not be checked
}

// Summary counts what was checked.
type Summary struct {
	Files, Records, IndexLines, Revisits, Outcomes int64
	Faults                                         int
}

// maxNamed is how many faults of one file, or of the revisits, are named. The rest are counted.
const maxNamed = 20

// verifier is one run.
type verifier struct {
	Options
	ctx     context.Context
	listing *outputs.Listing
	catalog *captures.Catalog
	summary Summary
	named   map[string]int // faults, by subject

	hasUnreadRecords bool // damage ended the reading of a WARC file
}

// Run checks the output. An error means that it could not finish; what it finds wrong are faults.
func Run(ctx context.Context, o Options) (Summary, error) {
	listing, err := outputs.List(o.Dirs)
	if errors.As(err, new(*sealed.DamagedError)) {
		o.Fault(err.Error())
		return Summary{Faults: 1}, nil
	} else if err != nil {
		return Summary{}, err
	}
	if len(listing.Files)+len(listing.Absent) == 0 && !slices.ContainsFunc(o.States, func(s State) bool { return s.Outcomes > 0 }) {
		return Summary{}, outputs.NoOutputIn(o.Dirs)
	}
	v := &verifier{Options: o, ctx: ctx, listing: listing, catalog: captures.NewCatalog(listing), named: map[string]int{}}
	defer v.catalog.Close()
	v.checkLists()
	for _, f := range listing.Files {
		if err := v.checkFile(f); err != nil {
			return v.summary, err
		}
	}
	filesAreWhole := v.summary.Faults == 0
	if err := v.checkRevisits(); err != nil || !filesAreWhole { // a count would only repeat what is known
		return v.summary, err
	}
	return v.summary, v.checkOutcomes()
}

func (v *verifier) fault(subject, text string) {
	v.summary.Faults++
	v.named[subject]++
	switch n := v.named[subject]; {
	case n <= maxNamed:
		v.Fault(text)
	case n == maxNamed+1:
		v.Fault("there are more faults in " + subject)
	}
}

// asFault turns damage into a fault, and returns any other error.
func (v *verifier) asFault(err error) error {
	var damage *outputs.DamageError
	if !errors.As(err, &damage) {
		return err
	}
	v.fault(damage.File.Path, damage.Fault())
	return nil
}

// checkLists compares the names in the folders with those in the lists of sealed files.
func (v *verifier) checkLists() {
	var uploaded, unlisted, withoutDigest []string
	for _, f := range v.listing.Absent {
		if f.Uploaded != "" {
			uploaded = append(uploaded, f.Name)
		} else {
			v.fault(f.Name, outputs.Line(f.Name)+" is missing; if it was moved, name that folder as well")
		}
	}
	for _, f := range v.listing.Files {
		if f.Sealed == nil {
			unlisted = append(unlisted, f.Name)
		} else if f.Sealed.SHA256 == "" {
			withoutDigest = append(withoutDigest, f.Name)
		}
	}
	v.noteFiles(uploaded, "not checked, being only in the bucket")
	v.noteFiles(unlisted, "in no list of sealed files (still open, renamed, or copied without sealed-NODE.json), so a cut at the end would go unnoticed")
	v.noteFiles(withoutDigest, "listed without a SHA-256, as a release with state format 2 left it; the crawl's next run adds that")
}

func (v *verifier) noteFiles(names []string, what string) {
	if len(names) == 1 {
		v.Note(names[0] + " is " + what)
	} else if len(names) > 1 {
		v.Note(fmt.Sprintf("%d files, such as %s, are %s", len(names), names[0], what))
	}
}

func (v *verifier) checkFile(f *outputs.File) error {
	v.summary.Files++
	if err := v.asFault(v.checkContent(f)); err != nil || !f.IsWARC() {
		return err
	}
	records := &recordChecker{verifier: v, file: f}
	end, err := v.catalog.AddFile(v.ctx, f, records)
	isWhole := err == nil
	v.hasUnreadRecords = v.hasUnreadRecords || !isWhole
	if err := v.asFault(err); err != nil {
		return err
	}
	if index := v.listing.IndexOf(f); index != nil && v.listing.Named(f.Name) == f {
		return v.checkIndex(index, records, end, isWhole)
	}
	return nil
}

// checkContent compares a sealed file with its entry in the list.
func (v *verifier) checkContent(f *outputs.File) error {
	if f.Sealed == nil || !f.Sealed.HasSize() {
		return nil
	}
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := f.CheckSize(content.Size); err != nil {
		return err
	}
	sum := sha256.New()
	if err := copyAll(v.ctx, sum, content.Reader()); err != nil {
		return fmt.Errorf("reading %s: %w", f.Path, err)
	}
	return f.CheckSHA256(sum)
}

// copyAll is io.Copy that ends with the context.
func copyAll(ctx context.Context, w io.Writer, r io.Reader) error {
	for ctx.Err() == nil {
		if _, err := io.CopyN(w, r, 16<<20); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// checkRevisits looks for the original of each revisit.
func (v *verifier) checkRevisits() error {
	mayBeUploaded := slices.ContainsFunc(v.listing.Absent, func(f sealed.File) bool { return f.Uploaded != "" })
	// A line for each revisit that refers to a missing or damaged file would bury the line that names the file.
	lacksRecords := v.hasUnreadRecords || slices.ContainsFunc(v.listing.Absent, func(f sealed.File) bool { return strings.HasSuffix(f.Name, ".warc.gz") })
	var unchecked int
	err := v.catalog.Each(v.ctx, func(history []captures.Capture) error {
		for i := range history {
			c := &history[i]
			if c.Type != captures.Revisit {
				continue
			}
			v.summary.Revisits++
			problem, err := v.problemOf(c)
			switch {
			case err != nil:
				return err
			case problem == noOriginal && (mayBeUploaded || lacksRecords):
				unchecked++
			case problem != "":
				v.fault("the revisits", fmt.Sprintf("%s, byte %d: the revisit of %s %s (%s at %s)", v.listing.Named(c.Place.File).Path, c.Place.Offset,
					outputs.Line(c.URL), problem, outputs.Line(c.RefersTo.URL), c.RefersTo.Date.Format("2006-01-02T15:04:05Z")))
			}
		}
		return nil
	})
	switch {
	case unchecked == 0:
	case mayBeUploaded:
		v.Note(fmt.Sprintf("%d of the revisits are not checked, since their originals may be only in the bucket", unchecked))
	default:
		v.fault("the originals", fmt.Sprintf("no original was found for %d of the revisits; they may refer to the missing or damaged files above", unchecked))
	}
	return err
}

const noOriginal = "has no original in the folders"

// problemOf says what is wrong with a revisit, or "".
func (v *verifier) problemOf(revisit *captures.Capture) (problem string, _ error) {
	original, err := v.catalog.Original(revisit)
	switch {
	case err != nil:
		return "", err
	case original == nil:
		return noOriginal, nil
	case revisit.Digest == "" || revisit.Digest == original.Digest:
		return "", nil
	}
	// The digest in a chunked original's header covers the framing, and a revisit's does not.
	err = v.catalog.Read(original.Place, func(_ *captures.Capture, m *captures.Message) error {
		if digests := digestBody(m, revisit.Digest); !digests.has(revisit.Digest) {
			problem = "has another payload digest than its original"
		}
		return nil
	})
	return problem, err
}
