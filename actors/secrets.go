package actors

import (
	"github.com/troupe-crawler/troupe/fetch"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// checkSecrets reads the cluster's secret, the hosts' credentials and the CA file
// as a run does, so that a bad one is refused before anything starts.
func checkSecrets(cfg settings.Config) error {
	if cfg.Cluster.Listen != "" {
		if _, err := settings.ReadSecret(cfg.Cluster.SecretFile); err != nil {
			return err
		}
	}
	fetcher, err := fetch.New(fetch.Options{Config: cfg})
	if err == nil {
		fetcher.Close()
	}
	return err
}
