//go:build linux

package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/internal/loopback"
)

const realHosts = 16

var errNoManuals = errors.New("skipped: real pages need Debian's nginx-light, python3.11-doc and postgresql-doc-15")

// manuals are Debian's manuals of Python and PostgreSQL behind nginx, each on half of the hosts.
type manuals struct {
	seeds            map[string][]string // by scheme
	certificate, log string
}

// ignoreRequisites makes wget fetch the same pages as Troupe.
const ignoreRequisites = "--ignore-tags=link,script,img,object,form"

func inPlace(root string) (string, error) { return root, nil }

// newManuals serves each manual from the folder that prepare gives for it.
func (ws *workspace) newManuals(prepare func(root string) (string, error)) (*manuals, error) {
	roots := []string{pythonManual, "/usr/share/doc/postgresql-doc-15/html"}
	_, noPython := os.Stat(roots[0])
	_, noPostgres := os.Stat(roots[1])
	if _, noNginx := exec.LookPath("nginx"); errors.Join(noPython, noPostgres, noNginx) != nil {
		return nil, errNoManuals
	}
	certificate, err := ws.selfSigned()
	if err != nil {
		return nil, err
	}
	for i, root := range roots {
		roots[i], err = prepare(root)
		if err != nil {
			return nil, err
		}
	}
	var servers strings.Builder
	port, err := loopback.FreePorts(2)
	if err != nil {
		return nil, err
	}
	seeds := map[string][]string{}
	for host := range realHosts {
		fmt.Fprintf(&servers, "server { listen %[1]s:%[2]d; listen %[1]s:%[3]d ssl; root %[4]s; }\n", address(host), port, port+1, roots[host%2])
		seeds["http"] = append(seeds["http"], fmt.Sprintf("http://%s:%d/index.html", address(host), port))
		seeds["https"] = append(seeds["https"], fmt.Sprintf("https://%s:%d/index.html", address(host), port+1))
	}
	log := filepath.Join(ws.dir, "access.log")
	conf, err := ws.write("nginx.conf", fmt.Sprintf(`daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
		http { types { text/html html; } log_format short '$status $uri'; access_log %[1]s short; keepalive_requests 100000; gzip_static on;
		ssl_protocols TLSv1.3; ssl_certificate %[2]s; ssl_certificate_key %[2]s; %[3]s }`, log, certificate, servers.String()))
	if err != nil {
		return nil, err
	}
	nginx, err := ws.start("nginx", "-p", ws.dir, "-c", conf)
	if err != nil {
		return nil, err
	}
	if !nginx.running(time.Second) {
		return nil, errors.Join(errors.New("nginx has ended"), nginx.wait())
	}
	return &manuals{seeds, certificate, log}, nil
}

func (m *manuals) served() (pages int64) {
	text, _ := os.ReadFile(m.log) // without it the runs show no pages, which compare reports
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte("200 ")) && bytes.HasSuffix(line, []byte(".html\n")) {
			pages++
		}
	}
	return pages
}

func realPages(ws *workspace) error {
	m, err := ws.newManuals(inPlace)
	if err != nil {
		return err
	}
	for _, scheme := range []string{"http", "https"} {
		troupe := ws.troupeOn(m.seeds[scheme], fmt.Sprintf("fetch.ca_file = %q", m.certificate))
		wget := ws.wgetOn(m.seeds[scheme], "--no-check-certificate", "--no-ocsp", "--no-hsts", "--no-hpkp", ignoreRequisites)
		if err := ws.versusWget("manuals over "+scheme, m.served, troupe, wget); err != nil {
			return err
		}
	}
	return nil
}

// selfSigned writes one file with a certificate for every host, and its key.
func (ws *workspace) selfSigned() (string, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", err
	}
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true}
	for host := range realHosts {
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(address(host)))
	}
	certificate, notSigned := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(notSigned, err); err != nil {
		return "", err
	}
	return ws.write("site.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
}
