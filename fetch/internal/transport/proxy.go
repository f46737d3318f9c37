package transport

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http/httpproxy"
	socks "golang.org/x/net/proxy"

	"github.com/troupe-crawler/troupe/fetch/internal/http1"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const maxConnectHead = 64 << 10

type proxy struct {
	host, port    string
	tls, socks    bool
	login         *socks.Auth
	authorization string
}

// parseProxy never quotes text in an error, since it may hold a password.
func parseProxy(text string) (*proxy, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return nil, errors.New("is no proxy URL; write it as http://user:password@host:port, with odd characters percent-encoded")
	}
	p := &proxy{host: u.Hostname()}
	switch u.Scheme {
	case "http":
		p.port = cmp.Or(u.Port(), "80")
	case "https":
		p.port, p.tls = cmp.Or(u.Port(), "443"), true
	case "socks5", "socks5h":
		p.port, p.socks = cmp.Or(u.Port(), "1080"), true
	default:
		return nil, errors.New("has an unknown scheme; use http, https or socks5")
	}
	if u.User != nil {
		password, _ := u.User.Password()
		p.login = &socks.Auth{User: u.User.Username(), Password: password}
		p.authorization = Basic(p.login.User, password)
	}
	return p, nil
}

// Basic is the header value for basic authentication.
func Basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func (p *proxy) failure(err error) error {
	return &Error{model.ErrProxy, fmt.Errorf("proxy %s: %w", net.JoinHostPort(p.host, p.port), err)}
}

// proxies chooses from the configured list, or else as the environment says.
type proxies struct {
	list []*proxy
	turn atomic.Uint64

	byScheme map[string]*proxy
	applies  func(*url.URL) (*url.URL, error) // knows NO_PROXY
}

func newProxies(list []string) (*proxies, error) {
	ps := &proxies{byScheme: map[string]*proxy{}}
	for i, text := range list {
		p, err := parseProxy(text)
		if err != nil {
			return nil, fmt.Errorf("fetch.proxies: entry %d %w", i+1, err)
		}
		ps.list = append(ps.list, p)
	}
	if len(list) > 0 {
		return ps, nil
	}
	env := httpproxy.FromEnvironment()
	all := cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"))
	env.HTTPProxy, env.HTTPSProxy = cmp.Or(env.HTTPProxy, all), cmp.Or(env.HTTPSProxy, all)
	for scheme, text := range map[string]string{"http": env.HTTPProxy, "https": env.HTTPSProxy} {
		if text == "" {
			continue
		}
		p, err := parseProxy(text)
		if err != nil {
			return nil, fmt.Errorf("%s_PROXY or ALL_PROXY %w", strings.ToUpper(scheme), err)
		}
		ps.byScheme[scheme] = p
	}
	ps.applies = env.ProxyFunc()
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
func (t *Transport) tunnel(c *Conn, target *urls.Parts) error {
	via, address := c.route.proxy, target.Host+":"+Port(target)
	if via.tls {
		if err := t.handshake(c, via.host); err != nil {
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
	c.relay = true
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
