package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/troupe-crawler/troupe/internal/version"
)

const debControl = `Package: troupe
Version: %s
Architecture: %s
Maintainer: The Troupe project
Installed-Size: %d
Depends: adduser, ca-certificates
Section: web
Priority: optional
Description: web crawler that loses nothing and is never rude
 One static binary crawls on one machine or as a cluster, resumes after
 any crash, and writes JSONL and WARC.
`

// A first install leaves the service disabled, since a crawler should not start unasked.
// Removing the package stops the service but leaves it enabled, so that it runs again after
// a reinstall; only a purge disables it. The crawl's folder outlives even that: it is the user's data.
const (
	debPostinst = `#!/bin/sh
set -e
[ "$1" = configure ] || exit 0
getent passwd troupe >/dev/null ||
	adduser --quiet --system --group --home /var/lib/troupe --no-create-home troupe
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
	if systemctl --quiet is-enabled troupe.service; then
		systemctl restart troupe.service || true
	else
		systemctl try-restart troupe.service || true
	fi
fi
`
	debPrerm = `#!/bin/sh
set -e
if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
	systemctl stop troupe.service || true
fi
`
	debPostrm = `#!/bin/sh
set -e
if [ "$1" = purge ]; then
	rm -f /etc/systemd/system/multi-user.target.wants/troupe.service
fi
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
`
)

// deb builds a Debian package: an ar archive of a version mark and two tar files.
func (r *release) deb(b build) ([]byte, error) {
	const settings = "/etc/troupe/troupe.toml"
	files := []file{
		{name: "./usr/bin/troupe", mode: 0o755, data: b.binary},
		{name: "./usr/share/doc/troupe/" + noticesName, mode: 0o644, data: b.notices},
		{name: "./usr/share/bash-completion/completions/troupe", mode: 0o644, data: r.completions["bash"]},
		{name: "./usr/share/zsh/vendor-completions/_troupe", mode: 0o644, data: r.completions["zsh"]},
		{name: "./usr/share/fish/vendor_completions.d/troupe.fish", mode: 0o644, data: r.completions["fish"]},
	}
	for _, service := range [][2]string{
		{"examples/service/troupe.service", "/lib/systemd/system/troupe.service"},
		{"examples/service/troupe.toml", settings},
	} {
		at := slices.IndexFunc(r.manual, func(f file) bool { return f.name == service[0] })
		if at < 0 {
			return nil, fmt.Errorf("%s is missing", service[0])
		}
		files = append(files, file{name: "." + service[1], mode: 0o644, data: r.manual[at].data})
	}
	for _, f := range r.manual {
		files = append(files, file{name: "./usr/share/doc/troupe/" + f.name, mode: f.mode, data: f.data})
	}
	kibibytes := 0
	for _, f := range files {
		kibibytes += (len(f.data) + 1023) / 1024
	}
	data, dataErr := tarGz(r.time, files)
	control, controlErr := tarGz(r.time, []file{
		{name: "./control", mode: 0o644, data: fmt.Appendf(nil, debControl, version.Number, b.arch, kibibytes)},
		{name: "./conffiles", mode: 0o644, data: []byte(settings + "\n")},
		{name: "./postinst", mode: 0o755, data: []byte(debPostinst)},
		{name: "./prerm", mode: 0o755, data: []byte(debPrerm)},
		{name: "./postrm", mode: 0o755, data: []byte(debPostrm)},
	})

	out := bytes.NewBufferString("!<arch>\n")
	for _, f := range []file{{name: "debian-binary", data: []byte("2.0\n")}, {name: "control.tar.gz", data: control}, {name: "data.tar.gz", data: data}} {
		fmt.Fprintf(out, "%-16s%-12d%-6d%-6d%-8s%-10d`\n", f.name, r.time.Unix(), 0, 0, "100644", len(f.data))
		out.Write(f.data)
		if out.Len()%2 == 1 {
			out.WriteByte('\n')
		}
	}
	return out.Bytes(), errors.Join(dataErr, controlErr)
}
