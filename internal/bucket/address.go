package bucket

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const scheme = "s3://"

// Address names a bucket, and the prefix under which a crawl's objects lie.
type Address struct {
	Bucket string
	Prefix string // without a slash at either end; may be empty
}

// IsAddress reports whether text is meant as an Address, and not as a path.
func IsAddress(text string) bool {
	return len(text) >= len(scheme) && strings.EqualFold(text[:len(scheme)], scheme)
}

// Parse reads "s3://bucket/prefix". Its errors do not repeat the text, which may hold a key.
func Parse(text string) (Address, error) {
	text = strings.TrimSpace(text)
	if !IsAddress(text) {
		return Address{}, errors.New("it does not begin with " + scheme)
	}
	name, prefix, _ := strings.Cut(text[len(scheme):], "/")
	if strings.ContainsAny(name, "@:") {
		return Address{}, errors.New("it has a key or a port, which belong in AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL")
	}
	if err := s3utils.CheckValidBucketName(name); err != nil {
		return Address{}, fmt.Errorf("%q is not the name of a bucket", name)
	}
	folders := strings.FieldsFunc(prefix, func(r rune) bool { return r == '/' })
	if slices.Contains(folders, ".") || slices.Contains(folders, "..") {
		return Address{}, errors.New(`its prefix has "." or ".." in it`)
	}
	return Address{Bucket: name, Prefix: strings.Join(folders, "/")}, nil
}

func (a Address) String() string { return scheme + path.Join(a.Bucket, a.Prefix) }

// Of returns the address of the object with a name.
func (a Address) Of(name string) string { return a.String() + "/" + name }

func (a Address) key(name string) string {
	if a.Prefix == "" {
		return name
	}
	return a.Prefix + "/" + name
}
