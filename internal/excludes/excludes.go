// Package excludes is the list of patterns that `troupe exclude` has added to a crawl.
//
// Each node stores a copy, and a stopped node's copy can be edited too. So the list keeps
// the time of each pattern's last change, removals included, and copies are merged by
// taking the later change. Merging in any order gives the same list.
package excludes

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Key is where a node stores its List, in storage.Local.
const Key = "excludes"

// Every pattern is tried on every link, and the list travels in a cluster's state.
const (
	maxPatterns = 200
	maxLength   = 1000
)

// List holds the last change to each pattern. A List is never modified, so it can be shared.
type List map[string]Change

// Change adds a pattern, or takes it back.
type Change struct {
	At      int64 `json:"at"` // Unix milliseconds; above that of the change before it
	Removed bool  `json:"removed,omitempty"`
}

// Read returns the list that a node has stored.
func Read(store storage.Reader) (List, error) {
	value, err := store.Get(storage.Local, []byte(Key))
	if err != nil {
		return nil, err
	}
	return Decode(string(value))
}

// Put returns the operation on storage.Local that stores l.
func (l List) Put() storage.Ops { return storage.Ops{}.Put([]byte(Key), []byte(l.Encode())) }

// Encode gives the same text for the same list, and "" for an empty one.
func (l List) Encode() string {
	if len(l) == 0 {
		return ""
	}
	text, _ := json.Marshal(l) // plain values
	return string(text)
}

// Decode is the inverse of Encode. It checks that the patterns compile.
func Decode(text string) (l List, err error) {
	if text == "" {
		return nil, nil
	}
	err = json.Unmarshal([]byte(text), &l)
	for _, pattern := range l.Patterns() {
		if err == nil {
			_, err = regexp.Compile(pattern)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("reading the patterns of `troupe exclude`: %w", err)
	}
	return l, nil
}

// Patterns returns those in force, sorted. It is never nil.
func (l List) Patterns() []string {
	patterns := []string{}
	for pattern, change := range l {
		if !change.Removed {
			patterns = append(patterns, pattern)
		}
	}
	slices.Sort(patterns)
	return patterns
}

// Merge returns the list that has the later change of each pattern.
func (l List) Merge(other List) List {
	merged := List{}
	maps.Copy(merged, l)
	for pattern, change := range other {
		if own, ok := merged[pattern]; !ok || change.At > own.At || change.At == own.At && change.Removed {
			merged[pattern] = change
		}
	}
	return merged
}

// Edit is List.Add or List.Remove.
type Edit func(l List, now time.Time, pattern string) (List, error)

// Add returns the list with a pattern in force. That is l itself if it already is.
func (l List) Add(now time.Time, pattern string) (List, error) {
	_, err := regexp.Compile(pattern)
	switch patterns := l.Patterns(); {
	case slices.Contains(patterns, pattern):
		return l, nil
	case strings.TrimSpace(pattern) == "":
		err = errors.New("the pattern is empty")
	case len(pattern) > maxLength:
		err = fmt.Errorf("the pattern is longer than %d bytes", maxLength)
	case err != nil:
		err = fmt.Errorf(`%w; a pattern is a regular expression, so write \? for a question mark and .* for any text`, err)
	case len(patterns) >= maxPatterns:
		err = fmt.Errorf("the crawl already has %d patterns; join some with |", maxPatterns)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", api.ErrInvalid, err)
	}
	return l.with(now, pattern, false), nil
}

// Remove returns the list without a pattern.
func (l List) Remove(now time.Time, pattern string) (List, error) {
	if !slices.Contains(l.Patterns(), pattern) {
		return nil, fmt.Errorf("%w: %s is not among the patterns that `troupe exclude` lists", api.ErrNotFound, pattern)
	}
	return l.with(now, pattern, true), nil
}

func (l List) with(now time.Time, pattern string, removed bool) List {
	return l.Merge(List{pattern: {At: max(now.UnixMilli(), l[pattern].At+1), Removed: removed}})
}
