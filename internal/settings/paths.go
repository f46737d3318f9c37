package settings

import (
	"os"
	"path/filepath"
	"strings"
)

// ResolvePaths puts dir in front of every relative path in c, and the home folder in place of "~".
func ResolvePaths(c *Config, dir string) {
	resolve := func(path string) string {
		if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
			if home, err := os.UserHomeDir(); err == nil {
				return filepath.Join(home, rest)
			}
		}
		if path == "" || path == "-" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	for _, path := range []*string{
		&c.Crawl.Dir, &c.Crawl.SeedsFile, &c.Crawl.TasksFile, &c.Fetch.CookiesFile,
		&c.Fetch.CAFile, &c.Admin.TokenFile, &c.Cluster.SecretFile,
	} {
		*path = resolve(*path)
	}
	if strings.Contains(filepath.ToSlash(c.Render.Browser), "/") { // a bare name is looked for in PATH
		c.Render.Browser = resolve(c.Render.Browser)
	}
	resolveSecret := func(s Secret) Secret {
		if path, ok := strings.CutPrefix(string(s), "file:"); ok {
			return Secret("file:" + resolve(path))
		}
		return s
	}
	for _, login := range c.Logins {
		for name, secret := range login.SecretFields {
			login.SecretFields[name] = resolveSecret(secret)
		}
	}
	for i := range c.Hosts {
		host := &c.Hosts[i]
		host.Password, host.Token = resolveSecret(host.Password), resolveSecret(host.Token)
		for name, secret := range host.SecretHeaders {
			host.SecretHeaders[name] = resolveSecret(secret)
		}
	}
}
