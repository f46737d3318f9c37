package bucket

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"
)

const (
	leastPartSize = 16 << 20
	maxParts      = 10_000 // a limit of S3
	// digestKey is the object's metadata that has the SHA-256 of its content, in hex.
	digestKey = "Sha256"
)

// Errors of [Bucket.Upload] that concern one file, and not the store.
var (
	ErrTaken   = errors.New("the bucket has another object of that name")
	ErrChanged = errors.New("the file is not as it was sealed")
)

// File is the content of an object to be.
type File struct {
	Name    string
	Size    int64
	SHA256  string // in hex
	Content io.ReaderAt
}

// Upload returns nil once the bucket has the file, whether this call or an earlier one sent
// it. It never replaces an object, and goes on from the parts that an earlier call has sent.
func (b *Bucket) Upload(ctx context.Context, f File) error {
	// Some servers ignore If-None-Match, so the name is looked up first.
	if there, err := b.Has(ctx, f); there || err != nil {
		return err
	}
	options := minio.PutObjectOptions{UserMetadata: map[string]string{digestKey: f.SHA256}, DisableContentSha256: true}
	send := b.putWhole
	if f.Size > b.partSize {
		send = b.putInParts
	}
	if err := send(ctx, f, options); err != nil {
		return err
	}
	there, err := b.Has(ctx, f)
	if !there && err == nil {
		return fmt.Errorf("%s took the file, but does not have it", b.endpoint)
	}
	return err
}

// Has reports whether the bucket has the file, whose Content it does not need. Another object of that name is ErrTaken.
func (b *Bucket) Has(ctx context.Context, f File) (bool, error) {
	object, err := b.client.StatObject(ctx, b.Bucket, b.key(f.Name), minio.StatObjectOptions{})
	if minio.ToErrorResponse(err).StatusCode == http.StatusNotFound {
		return false, nil
	} else if err != nil {
		return false, b.explain(err)
	}
	digest := object.UserMetadata[digestKey]
	if digest == "" && object.Size == f.Size { // someone has copied a file there with another tool
		body, _, _, err := b.client.GetObject(ctx, b.Bucket, b.key(f.Name), minio.GetObjectOptions{})
		if err != nil {
			return false, b.explain(err)
		}
		defer body.Close()
		sums, err := checksumsOf(body)
		if err != nil {
			return false, b.explain(err)
		}
		digest = sums.sha256
	}
	if digest != f.SHA256 || object.Size != f.Size {
		return false, ErrTaken
	}
	return true, nil
}

// Replace stores a small object, in place of any that has the name.
func (b *Bucket) Replace(ctx context.Context, name string, content []byte) error {
	sums, _ := checksumsOf(bytes.NewReader(content)) // memory cannot fail
	_, err := b.client.PutObject(ctx, b.Bucket, b.key(name), bytes.NewReader(content), int64(len(content)),
		sums.contentMD5(), sums.sha256, minio.PutObjectOptions{DisableContentSha256: true})
	return b.explain(err)
}

// checksums go with each request, and the server refuses a body that does not match them.
type checksums struct {
	md5    []byte
	sha256 string
}

func checksumsOf(r io.Reader) (checksums, error) {
	short, long := md5.New(), sha256.New()
	_, err := io.Copy(io.MultiWriter(short, long), r)
	return checksums{short.Sum(nil), hex.EncodeToString(long.Sum(nil))}, err
}

func (c checksums) contentMD5() string { return base64.StdEncoding.EncodeToString(c.md5) }

// isETag reports whether a stored part has this content. With some kinds of encryption no part
// does, and all are sent again.
func (c checksums) isETag(etag string) bool {
	return strings.Trim(etag, `"`) == hex.EncodeToString(c.md5)
}

func (b *Bucket) putWhole(ctx context.Context, f File, options minio.PutObjectOptions) error {
	sums, err := checksumsOf(io.NewSectionReader(f.Content, 0, f.Size))
	if err != nil {
		return err
	}
	if sums.sha256 != f.SHA256 {
		return ErrChanged
	}
	options.SetMatchETagExcept("*")
	_, err = b.client.PutObject(ctx, b.Bucket, b.key(f.Name), io.NewSectionReader(f.Content, 0, f.Size), f.Size, sums.contentMD5(), sums.sha256, options)
	return b.explainWrite(err)
}

// explainWrite takes a name that was taken meanwhile for success. Upload then looks whose object it is.
func (b *Bucket) explainWrite(err error) error {
	if minio.ToErrorResponse(err).StatusCode == http.StatusPreconditionFailed {
		return nil
	}
	return b.explain(err)
}

func (b *Bucket) putInParts(ctx context.Context, f File, options minio.PutObjectOptions) error {
	key := b.key(f.Name)
	id, stored, err := b.findUpload(ctx, key)
	if id == "" && err == nil {
		id, err = b.client.NewMultipartUpload(ctx, b.Bucket, key, options)
	}
	if err != nil {
		return b.explain(err)
	}
	partSize, whole := max(b.partSize, (f.Size+maxParts-1)/maxParts), sha256.New()
	var parts []minio.CompletePart
	for offset := int64(0); offset < f.Size; offset += partSize {
		number, size := len(parts)+1, min(partSize, f.Size-offset)
		sums, err := checksumsOf(io.TeeReader(io.NewSectionReader(f.Content, offset, size), whole))
		if err != nil {
			return err
		}
		etag := stored[number]
		if !sums.isETag(etag) {
			part, err := b.client.PutObjectPart(ctx, b.Bucket, key, id, number, io.NewSectionReader(f.Content, offset, size), size,
				minio.PutObjectPartOptions{Md5Base64: sums.contentMD5(), Sha256Hex: sums.sha256, DisableContentSha256: true})
			if err != nil {
				return b.explain(err)
			}
			etag = part.ETag
		}
		parts = append(parts, minio.CompletePart{PartNumber: number, ETag: etag})
	}
	if hex.EncodeToString(whole.Sum(nil)) != f.SHA256 {
		return ErrChanged // the parts stay, since most will do for the mended file
	}
	var ifAbsent minio.PutObjectOptions
	ifAbsent.SetMatchETagExcept("*")
	_, err = b.client.CompleteMultipartUpload(ctx, b.Bucket, key, id, parts, ifAbsent)
	return b.explainWrite(err)
}

// findUpload returns an unfinished upload of key, if there is one, and the ETags of its parts by number.
func (b *Bucket) findUpload(ctx context.Context, key string) (id string, etags map[int]string, _ error) {
	unfinished, err := b.client.ListMultipartUploads(ctx, b.Bucket, key, "", "", "", 1)
	if err != nil || len(unfinished.Uploads) == 0 || unfinished.Uploads[0].Key != key {
		return "", nil, err
	}
	id, etags = unfinished.Uploads[0].UploadID, map[int]string{}
	for after := 0; ; {
		page, err := b.client.ListObjectParts(ctx, b.Bucket, key, id, after, 1000)
		for _, part := range page.ObjectParts {
			etags[part.PartNumber] = part.ETag
		}
		if err != nil || !page.IsTruncated || page.NextPartNumberMarker <= after {
			return id, etags, err
		}
		after = page.NextPartNumberMarker
	}
}
