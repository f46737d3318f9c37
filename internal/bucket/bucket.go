// Package bucket stores files in an S3 bucket, and reads them back.
//
// The server, the region and the keys come from the standard AWS_ variables and the shared
// credentials file. The default server is Amazon's. No metadata service is asked unless the caller
// wants the machine's role. An upload tries once: its caller decides when to try again.
// Start with [Open], then [Bucket.Upload] or [Bucket.Folder].
package bucket

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// ErrAway matches the errors that may pass by themselves: the server did not answer, or was failing.
var ErrAway = errors.New("the store is away")

// Bucket is a prefix in a bucket. It is safe for concurrent use.
type Bucket struct {
	Address
	endpoint string
	client   *minio.Core
	sockets  *http.Transport
	partSize int64
}

// Open makes no request to the store. useRole takes the keys from the role of the machine or container.
func Open(address string, useRole bool) (*Bucket, error) {
	a, err := Parse(address)
	if err != nil {
		return nil, fmt.Errorf("the address is not of the form s3://bucket/prefix: %w", err)
	}
	region := cmp.Or(variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"))
	endpoint, err := findEndpoint(region)
	if err != nil {
		return nil, err
	}
	keys, err := findKeys(useRole)
	if err != nil {
		return nil, err
	}
	secure := endpoint.Scheme == "https"
	sockets, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: keys, Secure: secure, Region: region, Transport: stallGuard{sockets, stallLimit}, MaxRetries: 1,
	})
	if err != nil {
		return nil, fmt.Errorf("AWS_ENDPOINT_URL: %w", err)
	}
	return &Bucket{Address: a, endpoint: endpoint.String(), client: client, sockets: sockets, partSize: leastPartSize}, nil
}

// Close ends the idle connections.
func (b *Bucket) Close() { b.sockets.CloseIdleConnections() }

// variable drops the line end that a value has when it comes from a file.
func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// amazonEndpoint returns the address of Amazon S3 in a region. Without a region, it is the one that tells a bucket's region.
func amazonEndpoint(region string) (*url.URL, error) {
	host := "s3." + region + ".amazonaws.com"
	switch {
	case region == "":
		host = "s3.amazonaws.com"
	case !regexp.MustCompile(`^[a-z]+(-[a-z]+)+-[0-9]+$`).MatchString(region):
		return nil, fmt.Errorf("AWS_REGION is %q, but Amazon's regions have names like eu-west-1; for another store, set AWS_ENDPOINT_URL", region)
	case strings.HasPrefix(region, "cn-"):
		host += ".cn"
	}
	return &url.URL{Scheme: "https", Host: host}, nil
}

func findEndpoint(region string) (*url.URL, error) {
	text := cmp.Or(variable("AWS_ENDPOINT_URL_S3"), variable("AWS_ENDPOINT_URL"))
	if text == "" {
		return amazonEndpoint(region)
	}
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.Path != "" || u.User != nil {
		return nil, errors.New("AWS_ENDPOINT_URL must be http:// or https:// and a host, with no path, such as https://store.example.org:9000")
	}
	return u, nil
}

func findKeys(useRole bool) (*credentials.Credentials, error) {
	if useRole {
		// A metadata service is next door, so it is asked without a proxy and with little patience.
		direct := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 5 * time.Second}
		keys := credentials.New(&credentials.IAM{Client: direct, Endpoint: variable("AWS_EC2_METADATA_SERVICE_ENDPOINT")})
		if _, err := keys.GetWithContext(nil); err != nil {
			return nil, fmt.Errorf("this machine's role gave no keys: %w", err)
		}
		return keys, nil
	}
	switch id, secret := variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"); {
	case id != "" && secret != "":
		return credentials.NewStaticV4(id, secret, variable("AWS_SESSION_TOKEN")), nil
	case id != "" || secret != "":
		return nil, errors.New("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set; set both")
	}
	keys := credentials.New(new(sharedFile))
	if found, err := keys.GetWithContext(nil); err != nil || found.AccessKeyID == "" {
		return nil, fmt.Errorf("there are no keys for the store; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or put them in the profile %q of %s",
			cmp.Or(variable("AWS_PROFILE"), "default"), cmp.Or(variable("AWS_SHARED_CREDENTIALS_FILE"), "~/.aws/credentials"))
	}
	return keys, nil
}

// sharedFile reads the shared credentials file again every minute, since a crawl outlives temporary keys.
type sharedFile struct {
	credentials.FileAWSCredentials
	readAt time.Time
	keys   credentials.Value // the last that the file had
}

// RetrieveWithCredContext keeps the last keys while the file is gone or half written. The
// error is dropped also because it may quote a line of the file.
func (f *sharedFile) RetrieveWithCredContext(c *credentials.CredContext) (credentials.Value, error) {
	f.readAt = time.Now()
	if keys, err := f.FileAWSCredentials.RetrieveWithCredContext(c); err == nil && keys.AccessKeyID != "" && keys.SecretAccessKey != "" {
		f.keys = keys
	}
	return f.keys, nil
}

func (f *sharedFile) IsExpired() bool { return time.Since(f.readAt) > time.Minute }

// Check finds out whether the keys may list and write under the prefix. It leaves no object behind.
func (b *Bucket) Check(ctx context.Context) error {
	key := b.key("troupe-check-" + rand.Text()) // all nodes of a cluster may be checking at once
	return b.try(func() error {
		if _, err := b.client.ListMultipartUploads(ctx, b.Bucket, key, "", "", "", 1); err != nil {
			return err
		}
		id, err := b.client.NewMultipartUpload(ctx, b.Bucket, key, minio.PutObjectOptions{})
		if err != nil {
			return err
		}
		return b.client.AbortMultipartUpload(ctx, b.Bucket, key, id)
	})
}

// try repeats a request for a few seconds while the store is away, and explains its last error.
func (b *Bucket) try(request func() error) error {
	const patience = 3 * time.Second
	began := time.Now()
	for wait := 100 * time.Millisecond; ; wait *= 3 {
		err := b.explain(request())
		if !errors.Is(err, ErrAway) || time.Since(began) > patience {
			return err
		}
		time.Sleep(wait)
	}
}

// explain gives an error of the client its cause and remedy. It returns nil for nil.
func (b *Bucket) explain(err error) error {
	if err == nil {
		return nil
	}
	answer := minio.ToErrorResponse(err)
	switch status := answer.StatusCode; {
	case answer.Code == "NoSuchKey":
		return fmt.Errorf("%s answers NoSuchKey: %w", b.endpoint, fs.ErrNotExist)
	case answer.Code == "NoSuchBucket":
		return fmt.Errorf("%s has no bucket %q; create it, or correct its name", b.endpoint, b.Bucket)
	case answer.Code == "InvalidAccessKeyId" || answer.Code == "XAdminUserNotFound": // the second is versitygw's
		return fmt.Errorf("%s does not know the access key; correct AWS_ACCESS_KEY_ID or the credentials file, or name another store in AWS_ENDPOINT_URL", b.endpoint)
	case answer.Code == "SignatureDoesNotMatch":
		return fmt.Errorf("%s refuses the secret key; correct AWS_SECRET_ACCESS_KEY, or the credentials file", b.endpoint)
	case answer.Code == "ExpiredToken" || answer.Code == "InvalidToken":
		return fmt.Errorf("%s refuses the session token; renew AWS_SESSION_TOKEN and its keys", b.endpoint)
	case answer.Code == "AuthorizationHeaderMalformed" || status == http.StatusMovedPermanently:
		return fmt.Errorf("%s expects another region (%q); correct AWS_REGION", b.endpoint, answer.Message)
	case answer.Code == "AccessDenied":
		return fmt.Errorf("%s denies these keys access to %s; use keys that may list, read and write there", b.endpoint, b.Address)
	case status == 0:
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err
		}
		return fmt.Errorf("%w: no answer from %s (AWS_ENDPOINT_URL): %w", ErrAway, b.endpoint, err)
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return fmt.Errorf("%w: %s answers %d %.200q", ErrAway, b.endpoint, status, answer.Message)
	default:
		return fmt.Errorf("%s (AWS_ENDPOINT_URL) answers %d %.200q", b.endpoint, status, answer.Message)
	}
}
