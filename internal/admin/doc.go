// Package admin is a node's HTTP face: health, metrics, the JSON API and the status
// page, and the client by which commands reach a running crawl.
//
// It decides who may ask and how questions travel. What a request does to the crawl
// is up to the [api.Control] that it is given. Start with [Start] and [Find].
package admin
