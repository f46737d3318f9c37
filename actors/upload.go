package actors

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/internal/bucket"
)

// checkBucket finds a wrong bucket or key before the first request. A store that does not answer stops
// only a new crawl, where the address is likely to be wrong: a node must be able to restart while the store is away.
func checkBucket(cfg config.Config, log *slog.Logger) error {
	if cfg.Output.Upload == "" || cfg.Cluster.WorkerOnly {
		return nil
	}
	b, err := bucket.Open(cfg.Output.Upload, cfg.Output.MachineRole)
	if err == nil {
		defer b.Close()
		err = b.Check(context.Background())
	}
	if err == nil {
		return nil
	}
	if !errors.Is(err, bucket.ErrAway) {
		return &config.Error{Problem: "output.upload: " + err.Error()}
	}
	if _, noState := os.Stat(filepath.Join(cfg.Crawl.Dir, "state", "db")); noState != nil {
		return fmt.Errorf("output.upload: %w", err)
	}
	log.Warn("the bucket cannot be checked now; the crawl goes on", "error", err)
	return nil
}

// uploadError is the error of a run whose last files are not in the bucket.
func uploadError(cause string) error {
	return fmt.Errorf("the last output files are not uploaded: %s; they stay on the disk, and the next run sends them", cause)
}
