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

// The service is left disabled, since a crawler should not start unasked. The
// crawl's folder outlives even a purge: it is the user's data.
const (
	debPostinst = `#!/bin/sh
set -e
[ "$1" = configure ] || exit 0
getent passwd troupe >/dev/null ||
	adduser --quiet --system --group --home /var/lib/troupe --no-create-home troupe
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
	systemctl try-restart troupe.service || true
fi
`
	debPrerm = `#!/bin/sh
set -e
if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
	systemctl disable --now troupe.service || true
fi
`
	debPostrm = `#!/bin/sh
set -e
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
`
)

// deb builds a Debian package: an ar archive of a version mark and two tar files.
func (r *release) deb(arch string, binary []byte) ([]byte, error) {
	const settings = "/etc/troupe/troupe.toml"
	files := []file{
		{"./usr/bin/troupe", 0o755, binary},
		{"./usr/share/bash-completion/completions/troupe", 0o644, r.completions["bash"]},
		{"./usr/share/zsh/vendor-completions/_troupe", 0o644, r.completions["zsh"]},
		{"./usr/share/fish/vendor_completions.d/troupe.fish", 0o644, r.completions["fish"]},
	}
	for _, service := range [][2]string{
		{"examples/service/troupe.service", "/lib/systemd/system/troupe.service"},
		{"examples/service/troupe.toml", settings},
	} {
		at := slices.IndexFunc(r.manual, func(f file) bool { return f.name == service[0] })
		if at < 0 {
			return nil, fmt.Errorf("%s is missing", service[0])
		}
		files = append(files, file{"." + service[1], 0o644, r.manual[at].data})
	}
	for _, f := range r.manual {
		files = append(files, file{"./usr/share/doc/troupe/" + f.name, f.mode, f.data})
	}
	kibibytes := 0
	for _, f := range files {
		kibibytes += (len(f.data) + 1023) / 1024
	}
	data, dataErr := tarGz(r.time, files)
	control, controlErr := tarGz(r.time, []file{
		{"./control", 0o644, fmt.Appendf(nil, debControl, version.Number, arch, kibibytes)},
		{"./conffiles", 0o644, []byte(settings + "\n")},
		{"./postinst", 0o755, []byte(debPostinst)},
		{"./prerm", 0o755, []byte(debPrerm)},
		{"./postrm", 0o755, []byte(debPostrm)},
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
