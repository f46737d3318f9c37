package settings

import "net"

// StandIn answers some URLs from inside this process, in place of their site. With it,
// `troupe audit` reads a folder under the address at which the folder will be published.
// No key sets it.
type StandIn struct {
	// Serves reports whether a URL, without its route, is the stand-in's.
	Serves func(url string) bool
	// Dial returns a connection that speaks plain HTTP/1.1, whatever the URL's scheme.
	Dial func() net.Conn
	// Host and Port are those of the URLs that it serves. Port is empty if it is the scheme's default.
	Host, Port string
	// Unpaced says that Host, with or without "www.", has no delay and no robots.txt in this run. The crawl then
	// queues only what the stand-in serves, and refuses a rendered page's requests for the rest of that host.
	Unpaced bool
}

// SetStandIn gives the settings a stand-in.
func SetStandIn(f *Fetch, s *StandIn) { f.standIn = s }

// StandInOf returns the stand-in of the settings, or nil.
func StandInOf(f Fetch) *StandIn { return f.standIn }
