package status

import "slices"

// BrokenLink is two members of a cluster between which messages do not pass, in one direction or both.
type BrokenLink struct {
	// A and B are their ids, the lesser first. Both are members for as long as the link is listed.
	A string `json:"a"`
	B string `json:"b"`
	// Excluded is the one that counts as dead until the link works again, or "" while neither can be spared.
	Excluded string `json:"excluded,omitempty"`
}

// IsExcluded reports whether the node with an id is the excluded end of one of the links.
func IsExcluded(links []BrokenLink, id string) bool {
	return id != "" && slices.ContainsFunc(links, func(l BrokenLink) bool { return l.Excluded == id })
}
