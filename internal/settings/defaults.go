package settings

import (
	"runtime"
	"time"

	"github.com/troupe-crawler/troupe/internal/version"
)

const (
	kb Size = 1000
	mb      = 1000 * kb
	gb      = 1000 * mb
)

const defaultTimeout = 5 * time.Minute

// MinRate returns the bytes per second at which a download may outlast fetch.timeout, or 0 if none may.
// A timeout that the user has chosen holds, unless the user has also chosen a rate.
func MinRate(f Fetch) Size {
	switch {
	case f.MinRate != nil:
		return *f.MinRate
	case f.Timeout != defaultTimeout:
		return 0
	}
	return 50 * kb
}

// ChooseTimeout notes that the user has set f.Timeout, which [MinRate] cannot tell if the value is the default.
func ChooseTimeout(f *Fetch) {
	if f.MinRate == nil && f.Timeout == defaultTimeout {
		f.MinRate = new(Size)
	}
}

// Default returns the settings of a run without a file.
func Default() Config {
	const admin = "127.0.0.1:9464"
	return Config{
		Crawl: Crawl{Dir: "crawl", Scope: ScopePrefix, RequisiteScope: ScopeAny, MaxDepth: 100, Sitemaps: true},
		Politeness: Politeness{
			Delay: time.Second, LatencyFactor: 2, MaxCrawlDelay: 5 * time.Minute,
			MaxRetryAfter: time.Hour, PerAddress: 4, RobotsTTL: 24 * time.Hour,
		},
		Fetch: Fetch{
			UserAgent: "troupe/" + version.Number, Timeout: defaultTimeout, IdleTimeout: 30 * time.Second,
			Retries: 3, RetryWait: 2 * time.Second, Cookies: true,
		},
		Limits: Limits{
			PageSize: 32 * mb, DownloadSize: 2 * gb, HeadSize: 256 * kb, Buffered: 128 * mb,
			ExtractMemory: 256 * mb, ExtractTime: 30 * time.Second,
			Redirects: 20, URLLength: 8000, SegmentRepeats: 5, LinksPerPage: 50_000,
			QueryVariants: 100_000, FilterVariants: 2000, Subdomains: 10_000, RememberedLinks: 2_000_000, SeenMemory: 64 * mb,
		},
		Workers: Workers{Count: runtime.GOMAXPROCS(0), Slots: 256},
		Output:  Output{Formats: []Format{JSONL, WARC}, RotateSize: gb, KeepUploaded: true, MinFree: 200 * mb},
		Extract: Extract{MarkdownLinks: true, Timeout: 30 * time.Second},
		Render:  Render{Mode: RenderOff, Timeout: 30 * time.Second, MaxRequests: 200},
		Recrawl: Recrawl{MinInterval: time.Hour, MaxInterval: 720 * time.Hour, Compare: CompareBytes},
		Admin:   Admin{Listen: admin, defaultListen: admin},
		Log:     Log{Format: LogText, Level: LogInfo},
		Cluster: Cluster{Size: 3, Heartbeat: 250 * time.Millisecond, Permit: defaultPermit, unsetPermit: defaultPermit},
	}
}
