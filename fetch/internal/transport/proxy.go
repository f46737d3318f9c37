package transport

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"sync/atomic"

	socks "golang.org/x/net/proxy"

	"github.com/troupe-crawler/troupe/internal/http1"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/secrets"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const maxConnectHead = 64 << 10

type proxy struct {
	host, port    string
	tls, socks    bool
	login         *socks.Auth
	authorization string
}

func newProxy(u *url.URL) *proxy {
	p := &proxy{host: u.Hostname()}
	switch u.Scheme {
	case "http":
		p.port = cmp.Or(u.Port(), "80")
	case "https":
		p.port, p.tls = cmp.Or(u.Port(), "443"), true
	default:
		p.port, p.socks = cmp.Or(u.Port(), "1080"), true
	}
	if u.User != nil {
		password, _ := u.User.Password()
		p.login = &socks.Auth{User: u.User.Username(), Password: password}
		p.authorization = secrets.Basic(p.login.User, password)
	}
	return p
}

func (p *proxy) failure(err error) error {
	return &Error{model.ErrProxy, faultOf(err), fmt.Errorf("proxy %s: %w", net.JoinHostPort(p.host, p.port), err)}
}

// proxies chooses from the configured list, or else as the environment says.
type proxies struct {
	list []*proxy
	turn atomic.Uint64

	byScheme map[string]*proxy
	applies  func(*url.URL) (*url.URL, error) // knows NO_PROXY
}

func newProxies(list []string) (*proxies, error) {
	given, err := secrets.ReadProxies(list)
	if err != nil {
		return nil, err
	}
	ps := &proxies{byScheme: map[string]*proxy{}, applies: given.Applies}
	for _, u := range given.List {
		ps.list = append(ps.list, newProxy(u))
	}
	for scheme, u := range given.ByScheme {
		ps.byScheme[scheme] = newProxy(u)
	}
	return ps, nil
}

// choose returns nil for a direct connection.
func (ps *proxies) choose(target *urls.Parts) *proxy {
	if len(ps.list) > 0 {
		return ps.list[(ps.turn.Add(1)-1)%uint64(len(ps.list))]
	}
	p := ps.byScheme[target.Scheme]
	if p != nil {
		if via, _ := ps.applies(&url.URL{Scheme: target.Scheme, Host: target.Host + ":" + Port(target)}); via == nil {
			return nil
		}
	}
	return p
}

// tunnel makes a connection to a proxy lead to the target.
func (t *Transport) tunnel(ctx context.Context, c *Conn, target *urls.Parts) error {
	via, address := c.route.proxy, target.Host+":"+Port(target)
	if via.tls {
		if err := t.handshake(ctx, c, via.host, true); err != nil {
			return err
		}
	}
	switch {
	case via.socks:
		dialer, err := socks.SOCKS5("tcp", net.JoinHostPort(via.host, via.port), via.login, opened{c.stream})
		if err == nil {
			_, err = dialer.Dial("tcp", address)
		}
		return err
	case target.Scheme == "https":
		return connectThrough(c.stream, address, via.authorization)
	}
	c.viaHTTPProxy = true
	return nil
}

// opened hands the SOCKS client a connection that is already made.
type opened struct{ conn net.Conn }

func (o opened) Dial(string, string) (net.Conn, error) { return o.conn, nil }

func connectThrough(conn net.Conn, address, authorization string) error {
	request := "CONNECT " + address + " HTTP/1.1\r\nHost: " + address + "\r\n"
	if authorization != "" {
		request += "Proxy-Authorization: " + authorization + "\r\n"
	}
	if _, err := conn.Write([]byte(request + "\r\n")); err != nil {
		return err
	}
	var head http1.Head
	head.Reset(maxConnectHead)
	buf := make([]byte, 1024) // nothing follows the head until the client has spoken
	for done := false; !done; {
		n, err := conn.Read(buf)
		if n > 0 {
			_, done, err = head.Feed(buf[:n])
		}
		if err != nil {
			return err
		}
	}
	if head.Status/100 != 2 {
		return fmt.Errorf("CONNECT was answered with status %d", head.Status)
	}
	return nil
}
