// Package secrets reads the credentials and certificates that the settings name
// but do not contain: those of the [[host]] tables and the proxies, and fetch.ca_file.
//
// No error of this package quotes a secret.
package secrets

import (
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/textfile"
)

const (
	maxSecretFile = 64 << 10
	maxCAFile     = 16 << 20
)

// Check reads the cluster's secret, the credentials of hosts and logins, the CA file and the proxies as a
// run does, so that a bad one is refused before anything starts.
func Check(cfg settings.Config) error {
	if cfg.Cluster.Listen != "" {
		if _, err := settings.ReadSecret(cfg.Cluster.SecretFile); err != nil {
			return err
		}
	}
	for _, host := range cfg.Hosts {
		if _, err := HostHeaders(host); err != nil {
			return err
		}
	}
	for i := range cfg.Logins {
		if _, err := LoginFields(&cfg.Logins[i]); err != nil {
			return err
		}
	}
	if _, err := RootCAs(cfg.Fetch.CAFile); err != nil {
		return err
	}
	_, err := ReadProxies(cfg.Fetch.Proxies)
	return err
}

// Read returns the value of an "env:NAME" or "file:PATH" setting. Its errors never
// quote the setting, because a user may have put the secret itself there.
func Read(secret settings.Secret) (string, error) {
	switch place, name, _ := strings.Cut(string(secret), ":"); place {
	case "env":
		if value := os.Getenv(name); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("the environment variable %s is empty or not set", name)
	case "file":
		text, err := textfile.Read(name, maxSecretFile)
		value := strings.Trim(text, "\r\n")
		if err == nil && value == "" {
			err = fmt.Errorf("the file %s is empty", name)
		}
		return value, err
	}
	return "", errors.New(`say where the secret is kept, as "env:NAME" or "file:PATH"`)
}

// RootCAs returns the system's root certificates and those in the CA file.
// Without a path it returns nil, which crypto/tls takes for the system's roots.
func RootCAs(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	text, err := textfile.Read(path, maxCAFile)
	if err != nil {
		return nil, fmt.Errorf("fetch.ca_file: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM([]byte(text)) {
		return nil, fmt.Errorf("fetch.ca_file: %s holds no certificate; give a PEM file, with -----BEGIN CERTIFICATE-----", path)
	}
	return roots, nil
}
