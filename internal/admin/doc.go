// Package admin is a node's HTTP server: health, metrics, the JSON API and the status
// page, and the client by which commands reach a running crawl.
//
// It decides who has access, and how calls are encoded. What a request does to the crawl
// is up to the [api.Control] that it is given. Start with [Start] and [Find].
package admin
