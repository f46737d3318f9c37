//go:build dist

package main

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	oci "github.com/google/go-containerregistry/pkg/v1"

	"github.com/troupe-crawler/troupe/internal/version"
)

// TestInstall makes this machine's packages as `make dist` does, and uses them. It needs root.
func TestInstall(t *testing.T) {
	t.Chdir("../../..")
	var checksums [2][]byte
	var out string
	for i := range checksums {
		out = t.TempDir()
		must(t, run(out, []string{"linux/" + runtime.GOARCH}))
		checksums[i] = read(t, out, "checksums.txt")
	}
	if !bytes.Equal(checksums[0], checksums[1]) {
		t.Errorf("two builds differ:\n%s\n%s", checksums[0], checksums[1])
	}
	stem := filepath.Join(out, fmt.Sprintf("troupe_%s_%s", version.Number, runtime.GOARCH))
	t.Run("image", func(t *testing.T) { crawlWithImage(t, stem+".oci.tar") })
	t.Run("deb", func(t *testing.T) { installAndRemove(t, stem+".deb") })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return data
}

func succeed(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	printed, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v:\n%s", command, err, printed)
	}
	return string(printed)
}

// container is an unpacked image.
type container struct {
	t        *testing.T
	root     string
	settings oci.Config
}

func unpackImage(t *testing.T, archive string) container {
	folder, bundle, tag := t.TempDir(), filepath.Join(t.TempDir(), "bundle"), "troupe:"+version.Number
	succeed(t, exec.Command("tar", "-xf", archive, "-C", folder))
	succeed(t, exec.Command("umoci", "unpack", "--image", folder+":"+tag, bundle))
	var file oci.ConfigFile
	must(t, json.Unmarshal([]byte(succeed(t, exec.Command("skopeo", "inspect", "--raw", "--config", "docker-archive:"+archive+":"+tag))), &file))
	return container{t, filepath.Join(bundle, "rootfs"), file.Config}
}

// command runs a program as the image's settings say, with nothing but the image's files.
func (c container) command(program []string, args ...string) *exec.Cmd {
	var user syscall.Credential
	if _, err := fmt.Sscanf(c.settings.User, "%d:%d", &user.Uid, &user.Gid); err != nil || user.Uid == 0 {
		c.t.Fatalf("the image runs as %q", c.settings.User)
	}
	command := exec.CommandContext(c.t.Context(), program[0], append(program[1:len(program):len(program)], args...)...)
	command.Dir, command.Env = c.settings.WorkingDir, c.settings.Env
	command.SysProcAttr = &syscall.SysProcAttr{Chroot: c.root, Credential: &user}
	return command
}

func (c container) troupe(args ...string) *exec.Cmd { return c.command(c.settings.Entrypoint, args...) }

func (c container) add(name string, data []byte) {
	must(c.t, os.MkdirAll(filepath.Dir(c.root+name), 0o755))
	must(c.t, os.WriteFile(c.root+name, data, 0o644))
}

func crawlWithImage(t *testing.T, archive string) {
	c := unpackImage(t, archive)
	if _, kept := c.settings.Volumes[c.settings.WorkingDir]; !kept {
		t.Errorf("a crawl in %s is in none of the volumes %v", c.settings.WorkingDir, c.settings.Volumes)
	}
	expect(t, os.DirFS(c.root), "usr/share/doc/troupe/"+noticesName, "github.com/dgraph-io/badger", false)
	const rootsFile = "/etc/ssl/certs/ca-certificates.crt"
	roots := read(t, c.root, rootsFile)
	if !x509.NewCertPool().AppendCertsFromPEM(roots) || bytes.Count(roots, []byte("BEGIN CERTIFICATE")) < 50 {
		t.Errorf("%s has %d bytes", rootsFile, len(roots))
	}

	// The site's certificate joins the roots, which shows that the binary reads that file.
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!DOCTYPE html><title>Reached</title><a href="/next">next</a>`)
	}))
	defer site.Close()
	c.add(rootsFile, append(roots, pemOf(site.Certificate().Raw)...))
	succeed(t, c.troupe("run", site.URL, "--delay", "0s", "--admin", ""))
	if lines := succeed(t, c.troupe("export")); strings.Count(lines, `"title":"Reached"`) != 2 {
		t.Errorf("the export is %s", lines)
	}

	checkHealth(t, c)

	c.add("/run/secrets/cluster", []byte(succeed(t, c.troupe("secret"))))
	c.add("/etc/troupe/troupe.toml", read(t, "examples/container/troupe.toml"))
	succeed(t, c.troupe("check", "/etc/troupe/troupe.toml"))
	for _, example := range []string{"compose.yaml", "Containerfile"} {
		expect(t, os.DirFS("examples/container"), example, "troupe:"+version.Number, false)
	}
}

// checkHealth gives the node and its health check a network namespace, since both use the default port.
func checkHealth(t *testing.T, c container) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // never unlocked, so the thread ends with its namespace
		if err := syscall.Unshare(syscall.CLONE_NEWNET); err != nil {
			t.Error(err)
			return
		}
		healthy := func() bool { return c.command(c.settings.Healthcheck.Test[1:]).Run() == nil }
		if err := exec.Command("ip", "link", "set", "lo", "up").Run(); err != nil || healthy() {
			t.Errorf("healthy without a node, or no loopback (%v)", err)
			return
		}
		node := c.troupe("run", "--daemon", "--dir", "elsewhere")
		if err := node.Start(); err != nil {
			t.Error(err)
			return
		}
		for deadline := time.Now().Add(time.Minute); !healthy(); time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Error("the node never becomes healthy")
				break
			}
		}
		if err := errors.Join(node.Process.Signal(syscall.SIGTERM), node.Wait()); err != nil {
			t.Errorf("stopping the node: %v", err)
		}
	}()
	<-done
}

// installAndRemove runs dpkg in a copy of this system that ends with the script. No systemd runs
// there, so systemctl enables and disables, but starts nothing.
func installAndRemove(t *testing.T, deb string) {
	const enter = `
		mount -t tmpfs scratch "$1" && cd "$1" && mkdir changes work root
		mount -t overlay system -o lowerdir=/,upperdir=changes,workdir=work root
		mount -t tmpfs run root/run && mkdir -p root/run/systemd/system && cp "$2" root/run/troupe.deb
		mount -t tmpfs dev root/dev && touch root/dev/null && mount --bind /dev/null root/dev/null
		SYSTEMD_OFFLINE=1 exec chroot root sh -exc "$3"`
	const steps = `
		enabled() { systemctl --quiet is-enabled troupe; }
		install() { dpkg --force-depends --install /run/troupe.deb; }
		install
		troupe check /etc/troupe/troupe.toml
		getent passwd troupe
		if enabled; then exit 1; fi

		systemctl enable troupe
		mkdir -p /var/lib/troupe && touch /var/lib/troupe/data
		echo '# edited' >>/etc/troupe/troupe.toml
		install
		enabled

		dpkg --remove troupe
		test ! -e /usr/bin/troupe
		install
		enabled
		grep edited /etc/troupe/troupe.toml

		dpkg --purge troupe
		test -z "$(find /etc -name 'troupe.*')"
		test -e /var/lib/troupe/data`
	succeed(t, exec.CommandContext(t.Context(), "unshare", "--mount", "--net", "sh", "-ec", enter, "sh", t.TempDir(), deb, steps))
}
