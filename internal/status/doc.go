// Package status holds the values of a crawl's status: its state, its totals, and
// the condition of its hosts and nodes. Their JSON form is part of the admin API.
package status
