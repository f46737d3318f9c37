package status

// BrokenLink is two members of a cluster between which messages do not pass, in one direction or both.
type BrokenLink struct {
	// A and B are their ids, the lesser first. Both are members for as long as the link is listed.
	A string `json:"a"`
	B string `json:"b"`
	// Excluded is the one that counts as dead until the link works again, or "" while neither can be spared.
	Excluded string `json:"excluded,omitempty"`
}
