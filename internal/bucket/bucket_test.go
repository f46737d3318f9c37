package bucket

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/bucket/buckettest"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"s3://crawls": "s3://crawls", " S3://crawls//a b/c/ \n": "s3://crawls/a b/c",
		"crawls/a": "", "https://crawls/a": "", "s3://": "", "s3:///a": "", "s3://key:secret@crawls/a": "", "s3://crawls/a/../b": "",
	} {
		a, err := Parse(text)
		if want == "" && (err == nil || strings.Contains(err.Error(), "secret@")) || want != "" && (err != nil || a.String() != want) {
			t.Errorf("%q: got %v, %v; want %q", text, a, err, want)
		}
	}
}

// signer is a store that notes the access key and the token of the last request.
func signer(t *testing.T) (endpoint string, signedBy func(*Bucket) string) {
	var last atomic.Value
	store := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
		key, _, _ := strings.Cut(credential, "/")
		last.Store(key + " " + r.Header.Get("X-Amz-Security-Token"))
	}))
	t.Cleanup(store.Close)
	return "AWS_ENDPOINT_URL=" + store.URL, func(b *Bucket) string {
		defer b.Close()
		if err := b.Replace(t.Context(), "list", nil); err != nil {
			t.Fatal(err)
		}
		return last.Load().(string)
	}
}

func TestWhereTheKeysComeFrom(t *testing.T) {
	endpoint, signedBy := signer(t)
	var roleRequests atomic.Int64
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		roleRequests.Add(1)
		if strings.HasSuffix(r.URL.Path, "/crawler") {
			fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":"ofRole","SecretAccessKey":"s","Token":"roleToken","Expiration":%q}`, time.Now().Add(time.Hour).Format(time.RFC3339))
		} else {
			fmt.Fprint(w, "crawler")
		}
	}))
	defer metadata.Close()
	file := filepath.Join(t.TempDir(), "credentials")
	text := "\uFEFF[default]\r\naws_access_key_id = ofFile\r\naws_secret_access_key = s\r\n[other]\r\naws_access_key_id=ofProfile\r\naws_secret_access_key=s\r\n"
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	const id, secret = "AWS_ACCESS_KEY_ID=ofVariable\n", "AWS_SECRET_ACCESS_KEY=s"
	file = "AWS_SHARED_CREDENTIALS_FILE=" + file
	for _, c := range []struct {
		env  []string
		role bool
		want string // the key and token, or a part of the error
	}{
		{env: []string{id, secret, "AWS_SESSION_TOKEN=token", file}, want: "ofVariable token"},
		{env: []string{file}, want: "ofFile "},
		{env: []string{file, "AWS_PROFILE=other"}, want: "ofProfile "},
		{env: []string{file, "AWS_PROFILE=absent"}, want: `the profile "absent"`},
		{env: []string{id}, want: "set both"},
		{want: "there are no keys"},
		{env: []string{id, secret, "AWS_ENDPOINT_URL=localhost:9000"}, want: "must be http:// or https://"},
		{env: []string{id, secret}, role: true, want: "ofRole roleToken"},
	} {
		buckettest.SetEnv(t, append([]string{endpoint, "AWS_REGION=here", "AWS_EC2_METADATA_SERVICE_ENDPOINT=" + metadata.URL}, c.env...)...)
		b, err := Open(buckettest.Address, c.role)
		got := fmt.Sprint(err)
		if err == nil {
			got = signedBy(b)
		}
		if asked := roleRequests.Swap(0) > 0; !strings.Contains(got, c.want) || asked != c.role {
			t.Errorf("%q: got %q, want %q; the metadata service was asked: %t", c.env, got, c.want, asked)
		}
	}
}

// This test opens no bucket, so nothing is dialled.
func TestTheDefaultStoreIsAmazonsInTheRegion(t *testing.T) {
	buckettest.SetEnv(t, "AWS_ENDPOINT_URL=")
	for region, want := range map[string]string{
		"":              "https://s3.amazonaws.com",
		"eu-west-1":     "https://s3.eu-west-1.amazonaws.com",
		"us-gov-east-1": "https://s3.us-gov-east-1.amazonaws.com",
		"cn-north-1":    "https://s3.cn-north-1.amazonaws.com.cn",
		"auto":          "", // as other stores have it
		"a.test/":       "",
	} {
		if got, err := findEndpoint(region); want == "" && err == nil || want != "" && fmt.Sprint(got) != want {
			t.Errorf("%q: got %v, %v; want %q", region, got, err, want)
		}
	}
}

func TestTheKeysOutlastACredentialsFileThatIsBeingReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "credentials")
	buckettest.SetEnv(t, "AWS_SHARED_CREDENTIALS_FILE="+path)
	var file sharedFile
	for _, step := range []struct{ text, want string }{
		{"[default]\naws_access_key_id=old\naws_secret_access_key=s", "old"},
		{"", "old"}, // no file
		{"[default]\naws_access_key_id=new", "old"},
		{"[default]\nsecretOnItsOwn", "old"},
		{"[default]\naws_access_key_id=new\naws_secret_access_key=s", "new"},
	} {
		err := os.RemoveAll(path)
		if step.text != "" {
			err = os.WriteFile(path, []byte(step.text), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		if keys, err := file.RetrieveWithCredContext(nil); err != nil || keys.AccessKeyID != step.want {
			t.Errorf("%q: got %q, %v; want %q", step.text, keys.AccessKeyID, err, step.want)
		}
	}
}

func TestAStoreThatHangsEndsTheRequest(t *testing.T) {
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/body" {
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}))
	defer store.Close()
	client := http.Client{Transport: stallGuard{store.Client().Transport, 30 * time.Millisecond}}
	for _, path := range []string{"/head", "/body"} {
		response, err := client.Get(store.URL + path)
		if err == nil {
			_, err = io.ReadAll(response.Body)
			err = errors.Join(err, response.Body.Close())
		}
		if err == nil || !strings.Contains(err.Error(), "nothing has moved") {
			t.Errorf("%s: %v", path, err)
		}
	}
}
