// Package model holds the plain values of a crawl: links, tasks and pages, the
// outcomes of visits, and the partitions that hosts belong to. It decides nothing.
package model
