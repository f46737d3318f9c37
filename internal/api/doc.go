// Package api declares the calls that ask about a crawl or steer it, with their
// arguments and answers. A running node, the admin client and the folder of a
// stopped crawl implement them.
package api
