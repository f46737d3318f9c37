package metrics

import (
	"math"
	"path/filepath"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/troupe-crawler/troupe/internal/diskspace"
)

// WatchDisk adds the metrics of the free space under a crawl's folder. minFree is output.min_free.
func (m *Metrics) WatchDisk(dir string, minFree int64) {
	with := promauto.With(m.Registry)
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "troupe_disk_free_bytes", Help: "Free space on the disk of the crawl's folder."},
		func() float64 { return leastFree(dir, filepath.Join(dir, "state"), filepath.Join(dir, "output")) })
	with.NewGauge(prometheus.GaugeOpts{Name: "troupe_disk_min_free_bytes", Help: "The free space below which the run ends."}).
		Set(float64(max(minFree, diskspace.Reserve)))
}

// leastFree is the free space of the fullest of the folders that exist, or NaN if none does.
func leastFree(dirs ...string) float64 {
	least := math.NaN()
	for _, dir := range dirs {
		if free, err := diskspace.Free(dir); err == nil && (math.IsNaN(least) || float64(free) < least) {
			least = float64(free)
		}
	}
	return least
}
