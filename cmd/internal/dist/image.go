package main

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"

	"github.com/troupe-crawler/troupe/internal/version"
)

const (
	imageUser    = 65532 // the usual number of an image's user who is not root
	imageProgram = "/usr/bin/troupe"
	imageVolume  = "/data"
)

// image builds a container image, as a tar file of an OCI layout.
func (r *release) image(b build) ([]byte, error) {
	root, err := tarGz(r.time, []file{
		{name: imageProgram[1:], mode: 0o755, data: b.binary},
		{name: "usr/share/doc/troupe/" + noticesName, mode: 0o644, data: b.notices},
		{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, data: rootCertificates()},
		{name: "etc/passwd", mode: 0o644, data: fmt.Appendf(nil, "root:x:0:0::/:/sbin/nologin\ntroupe:x:%d:%[1]d::%s:/sbin/nologin\n", imageUser, imageVolume)},
		{name: "etc/group", mode: 0o644, data: fmt.Appendf(nil, "root:x:0:\ntroupe:x:%d:\n", imageUser)},
		{name: "tmp/", mode: 0o1777},
		{name: imageVolume[1:] + "/", mode: 0o755, owner: imageUser}, // a new volume gets this folder's owner
	})
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(root)), nil }, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(mutate.MediaType(empty.Image, types.OCIManifestSchema1), r.imageSettings(b.arch))
	if err != nil {
		return nil, err
	}
	image, err = mutate.Append(mutate.ConfigMediaType(image, types.OCIConfigJSON), mutate.Addendum{
		Layer:   layer,
		History: oci.History{Created: oci.Time{Time: r.time}, CreatedBy: "make dist"},
	})
	if err != nil {
		return nil, err
	}
	files, err := layoutOf(image)
	if err != nil {
		return nil, err
	}
	return tarOf(r.time, files)
}

func (r *release) imageSettings(arch string) *oci.ConfigFile {
	return &oci.ConfigFile{
		OS: "linux", Architecture: arch, Created: oci.Time{Time: r.time}, RootFS: oci.RootFS{Type: "layers"},
		Config: oci.Config{
			User: fmt.Sprintf("%d:%[1]d", imageUser), Entrypoint: []string{imageProgram}, Cmd: []string{"help"},
			Env: []string{"PATH=/usr/bin", "HOME=" + imageVolume}, WorkingDir: imageVolume, Volumes: map[string]struct{}{imageVolume: {}},
			Healthcheck: &oci.HealthConfig{
				Test: []string{"CMD", imageProgram, "health"}, Interval: 30 * time.Second, Timeout: 10 * time.Second, StartPeriod: time.Minute, Retries: 3,
			},
			Labels: map[string]string{
				"org.opencontainers.image.title": "Troupe", "org.opencontainers.image.version": version.Number, "org.opencontainers.image.revision": r.commit,
			},
		},
	}
}

// rootCertificates come from a module, so that they do not depend on the machine that builds.
// A root that is trusted only for older certificates is left out: a PEM file cannot say that.
func rootCertificates() (all []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			all = append(all, pemOf(root.Certificate)...)
		}
	}
	return all
}

func pemOf(certificate []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
}

// layoutOf gives the files of an image's OCI layout, and the manifest.json that `docker load` reads.
func layoutOf(image oci.Image) ([]file, error) {
	scratch, err := os.MkdirTemp("", "troupe-image")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	folder, err := layout.Write(scratch, empty.Index)
	if err != nil {
		return nil, err
	}
	tag := "troupe:" + version.Number
	err = folder.AppendImage(image, layout.WithAnnotations(map[string]string{
		"org.opencontainers.image.ref.name": tag, "io.containerd.image.name": "docker.io/library/" + tag,
	}))
	if err != nil {
		return nil, err
	}
	forDocker, err := dockerManifest(image, tag)
	if err != nil {
		return nil, err
	}
	files, written := []file{{name: "manifest.json", mode: 0o644, data: forDocker}}, os.DirFS(scratch)
	err = fs.WalkDir(written, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(written, name)
		files = append(files, file{name: name, mode: 0o644, data: data})
		return err
	})
	return files, err
}

func dockerManifest(image oci.Image, tag string) ([]byte, error) {
	manifest, err := image.Manifest()
	if err != nil {
		return nil, err
	}
	blob := func(d oci.Descriptor) string { return path.Join("blobs", d.Digest.Algorithm, d.Digest.Hex) }
	return json.Marshal([]struct {
		Config           string
		RepoTags, Layers []string
	}{{blob(manifest.Config), []string{tag}, []string{blob(manifest.Layers[0])}}})
}
