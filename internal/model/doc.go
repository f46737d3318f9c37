// Package model holds the plain values that the crawler's packages pass to each
// other: links, tasks, outcomes, commits and status reports. It decides nothing.
package model
