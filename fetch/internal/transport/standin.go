package transport

// routeWithStandIn returns the route to the stand-in if it serves the target, and otherwise the usual route.
//
// The seeds' hosts may have private addresses. A stand-in's seeds are files, so they give that
// right to no other port of their host: a manual that mentions localhost:8000 causes no request.
func (t *Transport) routeWithStandIn(target *Target, usual route) route {
	url := &target.URL
	if t.standIn.Serves(url.Origin + url.Target) {
		return route{standIn: true}
	}
	if url.Host == t.standIn.Host && url.Port != t.standIn.Port {
		target.AllowPrivate, usual.allowPrivate = t.allowPrivate, t.allowPrivate
	}
	return usual
}

func (t *Transport) openStandIn(c *Conn) {
	c.socket = socket{Conn: t.standIn.Dial(), timeout: t.timeout, idleTimeout: t.idleTimeout}
	c.stream = &c.socket
}
