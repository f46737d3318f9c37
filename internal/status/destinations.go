package status

import (
	"cmp"
	"slices"
)

// Destination is a host or folder that turned-away links lead to.
type Destination struct {
	Prefix string `json:"prefix"` // such as "https://cdn.example.org/files/"
	Links  int64  `json:"links"`  // at least this many
}

// TopDestinations is the length of a Status's TurnedAway.
const TopDestinations = 5

// MostLinked returns the destinations with the most links, most first. It reorders all.
func MostLinked(all []Destination) []Destination {
	slices.SortFunc(all, func(a, b Destination) int {
		return cmp.Or(cmp.Compare(b.Links, a.Links), cmp.Compare(a.Prefix, b.Prefix))
	})
	return slices.Clone(all[:min(len(all), TopDestinations)])
}
