// Dist builds the release: a static archive for each platform, a .deb and a container
// image for each Linux one, and their checksums. `make dist` runs it from the top of a clone.
//
// It needs only Go and git, and the same commit gives the same bytes.
package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/internal/version"
)

// build is what is made for one platform.
type build struct {
	goos, arch      string
	binary, notices []byte
}

// release is what the packages of all platforms share.
type release struct {
	commit      string
	time        time.Time
	manual      []file // the README, docs/ and examples/
	completions map[string][]byte
}

func main() {
	log.SetFlags(0)
	out := flag.String("out", "dist", "the folder to write to")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("dist: name the platforms, such as linux/amd64")
	}
	if err := run(*out, flag.Args()); err != nil {
		log.Fatal("dist: ", err)
	}
}

func run(out string, platforms []string) error {
	r, err := gather()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var checksums bytes.Buffer
	for _, platform := range platforms {
		goos, arch, _ := strings.Cut(platform, "/")
		b, err := r.compile(goos, arch)
		if err != nil {
			return err
		}
		packages, err := r.packages(b)
		if err != nil {
			return err
		}
		for _, p := range packages {
			if err := os.WriteFile(filepath.Join(out, p.name), p.data, 0o666); err != nil {
				return err
			}
			fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(p.data), p.name)
			log.Println(filepath.Join(out, p.name))
		}
	}
	return os.WriteFile(filepath.Join(out, "checksums.txt"), checksums.Bytes(), 0o666)
}

func gather() (*release, error) {
	commit, commitErr := output(nil, "git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*")
	stamp, stampErr := output(nil, "git", "log", "-1", "--format=%ct")
	names, namesErr := output(nil, "git", "ls-files", "README.md", "docs", "examples", ":!*_test.go")
	if err := errors.Join(commitErr, stampErr, namesErr); err != nil {
		return nil, err
	}
	seconds, err := strconv.ParseInt(string(bytes.TrimSpace(stamp)), 10, 64)
	if err != nil {
		return nil, err
	}
	r := &release{commit: string(bytes.TrimSpace(commit)), time: time.Unix(seconds, 0).UTC(), completions: map[string][]byte{}}
	for name := range strings.FieldsSeq(string(names)) {
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		r.manual = append(r.manual, file{name: name, mode: 0o644, data: data})
	}
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		r.completions[shell], err = output([]string{"CGO_ENABLED=0"}, "go", "run", "-trimpath", "./cmd/troupe", "completion", shell)
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *release) compile(goos, arch string) (build, error) {
	b, env := build{goos: goos, arch: arch}, []string{"CGO_ENABLED=0", "GOOS=" + goos, "GOARCH=" + arch}
	linked, err := linkedPackages(env)
	if err != nil {
		return b, err
	}
	b.notices, err = noticesOf(linked)
	if err != nil {
		return b, err
	}
	scratch, err := os.MkdirTemp("", "troupe-dist")
	if err != nil {
		return b, err
	}
	defer os.RemoveAll(scratch)
	binary := filepath.Join(scratch, "troupe")
	linker := "-s -w -X github.com/troupe-crawler/troupe/internal/version.commit=" + r.commit
	if _, err := output(env, "go", "build", "-trimpath", "-ldflags", linker, "-o", binary, "./cmd/troupe"); err != nil {
		return b, err
	}
	b.binary, err = os.ReadFile(binary)
	return b, err
}

// packages wraps one platform's binary.
func (r *release) packages(b build) ([]file, error) {
	program, ending, pack := "troupe", ".tar.gz", tarGz
	if b.goos == "windows" {
		program, ending, pack = "troupe.exe", ".zip", zipped
	}
	archive, err := pack(r.time, append([]file{
		{name: program, mode: 0o755, data: b.binary},
		{name: noticesName, mode: 0o644, data: b.notices},
		{name: "completions/troupe.bash", mode: 0o644, data: r.completions["bash"]},
		{name: "completions/_troupe", mode: 0o644, data: r.completions["zsh"]},
		{name: "completions/troupe.fish", mode: 0o644, data: r.completions["fish"]},
		{name: "completions/troupe.ps1", mode: 0o644, data: r.completions["powershell"]},
	}, r.manual...))
	packages := []file{{name: fmt.Sprintf("troupe_%s_%s_%s%s", version.Number, b.goos, b.arch, ending), data: archive}}
	if err != nil || b.goos != "linux" {
		return packages, err
	}
	deb, debErr := r.deb(b)
	image, imageErr := r.image(b)
	stem := fmt.Sprintf("troupe_%s_%s", version.Number, b.arch)
	return append(packages, file{name: stem + ".deb", data: deb}, file{name: stem + ".oci.tar", data: image}), errors.Join(debErr, imageErr)
}

func output(env []string, program string, args ...string) ([]byte, error) {
	command := exec.Command(program, args...)
	command.Env, command.Stderr = append(os.Environ(), env...), os.Stderr
	text, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", command, err)
	}
	return text, nil
}
