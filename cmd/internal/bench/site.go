//go:build linux

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
	"syscall"
)

// texts is how many different bodies a site has. With only one, the processor learns
// its branches, and scanning and gzip look faster than they are.
const texts = 61

// site is a generated web. Each host is an address in 127.0.0.0/8, and its pages form a tree.
type site struct {
	hosts, pages, children int
	newLeaving             int // how many of a page's 45 links out of the scope no other page has; 0 if they stay in it
	prose                  [][]byte

	listener net.Listener
	port     int
	served   atomic.Int64
	log      atomic.Pointer[requestLog] // nil unless a measurement needs it
}

// newSite makes pages of about size bytes, each with some 45 links to known pages beside its children.
func (ws *workspace) newSite(hosts, pages, children, size int) (*site, error) {
	// One socket serves every address, but only those of the loopback device.
	config := net.ListenConfig{Control: func(_, _ string, c syscall.RawConn) (err error) {
		failed := c.Control(func(fd uintptr) { err = syscall.BindToDevice(int(fd), "lo") })
		return cmp.Or(failed, err)
	}}
	listener, err := config.Listen(context.Background(), "tcp4", ":0")
	if err != nil {
		return nil, err
	}
	s := &site{hosts: hosts, pages: pages, children: children, listener: listener, port: listener.Addr().(*net.TCPAddr).Port}
	ws.closers = append(ws.closers, listener)
	for n := range texts {
		s.prose = append(s.prose, prose(uint64(n), size-4000))
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(conn)
		}
	}()
	return s, nil
}

func address(host int) string {
	return fmt.Sprintf("127.%d.%d.%d", 10+host/62500, host/250%250, 1+host%250)
}

func (s *site) seeds() (urls []string) {
	for host := range s.hosts {
		urls = append(urls, fmt.Sprintf("http://%s:%d/p/0.html", address(host), s.port))
	}
	return urls
}

func prose(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 2))
	words := make([]string, 800)
	for i := range words {
		for range 2 + random.IntN(7) {
			words[i] += string("etaoinshrdlucmfw"[random.IntN(1+random.IntN(16))])
		}
	}
	var b []byte
	say := func(n int) {
		for range n {
			b = append(append(b, words[random.IntN(1+random.IntN(len(words)))]...), ' ')
		}
	}
	for len(b) < size {
		b = append(b, `<section class="part"><h2>`...)
		say(3)
		b = append(b, "</h2><p>"...)
		say(25)
		b = append(b, "<b>"...)
		say(2)
		b = append(b, `</b><span class="aside">`...)
		say(15)
		b = append(b, "</span></p></section>\n"...)
	}
	return append(b, "</body></html>\n"...)
}

func (s *site) page(b []byte, n, text int) []byte {
	link := func(prefix string, to int) {
		b = strconv.AppendInt(append(append(b, `<li><a class="next" href="`...), prefix...), int64(to), 10)
		b = append(b, ".html\">Go on to this page</a></li>\n"...)
	}
	b = fmt.Appendf(b, "<!DOCTYPE html><html><head><title>Page %d</title></head><body><ul>\n", n)
	for to := n*s.children + 1; to <= (n+1)*s.children && to < s.pages; to++ {
		link("/p/", to)
	}
	random := rand.NewPCG(uint64(n), 3)
	if s.newLeaving > 0 {
		const outsideHosts = 2000
		for i := range 45 {
			if i == s.newLeaving {
				random.Seed(0, 0) // the rest are the same on every page of a host, as in a footer
			}
			link(fmt.Sprintf("http://%s:%d/articles/%d/", address(s.hosts+int(random.Uint64()%outsideHosts)), s.port, text-n), int(random.Uint64()>>32))
		}
		return append(append(b, "</ul>\n"...), s.prose[text%texts]...)
	}
	for i := range 40 {
		link([]string{"/p/", "", "../p/"}[i%3], int(random.Uint64()%uint64(n+1)))
	}
	for range 5 {
		link(fmt.Sprintf("http://%s:%d/p/", address(int(random.Uint64()%uint64(s.hosts))), s.port), int(random.Uint64()%uint64(n+1)))
	}
	return append(append(b, "</ul>\n"...), s.prose[text%texts]...)
}

// serve speaks just enough HTTP, so as to leave the processor to the crawler.
func (s *site) serve(conn net.Conn) {
	defer conn.Close()
	in := bufio.NewReaderSize(conn, 1024)
	address := conn.LocalAddr().(*net.TCPAddr).IP.To4()
	host := int(address[3])
	var body, reply []byte
	for {
		n, known := -1, false
		for first := true; ; first = false {
			line, err := in.ReadSlice('\n')
			if err != nil {
				return
			}
			if rest, ok := bytes.CutPrefix(line, []byte("GET /p/")); ok && first {
				number, _, _ := bytes.Cut(rest, []byte("."))
				n, _ = strconv.Atoi(string(number))
			}
			known = known || bytes.HasPrefix(line, []byte("If-None-Match"))
			if len(line) <= 2 {
				break
			}
		}
		status := "404 Not Found"
		body = body[:0]
		if n >= 0 && known && n%10 != 0 {
			status = "304 Not Modified"
		} else if n >= 0 {
			status, body = "200 OK", s.page(body, n, n+host)
		}
		if n >= 0 {
			s.served.Add(1)
		}
		if log := s.log.Load(); log != nil {
			log.add(address, n)
		}
		reply = fmt.Appendf(reply[:0], "HTTP/1.1 %s\r\nConnection: keep-alive\r\nContent-Type: text/html; charset=utf-8\r\n"+
			"ETag: \"1\"\r\nContent-Length: %d\r\n\r\n", status, len(body))
		reply = append(reply, body...)
		if _, err := conn.Write(reply); err != nil {
			return
		}
	}
}
