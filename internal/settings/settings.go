// Package settings defines the tables and keys of the TOML file, and their defaults.
//
// Package actors/config loads and checks the settings. They are defined here so that
// the packages below actors can read them without importing it.
//
// A key's doc tag is its description in `troupe init` and docs/configuration.md. A key
// tagged local:"true" may differ from node to node. A cluster must agree on all others.
package settings

import (
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
)

// Config is one TOML file.
type Config struct {
	Crawl      Crawl        `toml:"crawl"`
	Politeness Politeness   `toml:"politeness"`
	Fetch      Fetch        `toml:"fetch"`
	Limits     Limits       `toml:"limits"`
	Workers    Workers      `toml:"workers" local:"true"`
	Output     Output       `toml:"output"`
	Extract    Extract      `toml:"extract"`
	Render     Render       `toml:"render"`
	Recrawl    Recrawl      `toml:"recrawl"`
	Admin      Admin        `toml:"admin" local:"true"`
	Log        Log          `toml:"log" local:"true"`
	Cluster    Cluster      `toml:"cluster" local:"true"`
	Hosts      []Host       `toml:"host"`
	Logins     []Login      `toml:"login"`
	Tasks      []model.Task `toml:"task" local:"true"`
}

// Crawl says where a crawl starts and how far it goes.
type Crawl struct {
	Seeds           []string      `toml:"seeds" local:"true" doc:"URLs to start from."`
	SeedsFile       string        `toml:"seeds_file" local:"true" doc:"A text or CSV file of seeds. \"-\" is standard input."`
	TasksFile       string        `toml:"tasks_file" local:"true" doc:"A JSONL file with one task on each line."`
	Dir             string        `toml:"dir" local:"true" doc:"The folder that holds state/ and output/."`
	Scope           Scope         `toml:"scope" doc:"Which links of a seed are followed: prefix, host, domain or any."`
	ExtraScope      []string      `toml:"extra_scope" doc:"URL prefixes that are in scope too, without being seeds."`
	Include         []string      `toml:"include" doc:"Regular expressions. If there are any, a link is followed only if it matches one."`
	Exclude         []string      `toml:"exclude" doc:"Regular expressions. A link that matches one is not followed."`
	MaxDepth        int           `toml:"max_depth" doc:"The most links to follow in a row from a seed."`
	MaxPages        int64         `toml:"max_pages" doc:"The most pages in the whole crawl. 0 is no limit. Raise it to continue a crawl."`
	MaxPagesPerHost int64         `toml:"max_pages_per_host" doc:"The most pages from each host. 0 is no limit. Raise it to continue a crawl."`
	MaxDuration     time.Duration `toml:"max_duration" doc:"Stop a run after this long. 0s is no limit."`
	MaxBytes        Size          `toml:"max_bytes" doc:"Stop when the crawl has downloaded this much. 0 is no limit."`
	Daemon          bool          `toml:"daemon" doc:"Keep running when nothing is queued, and wait for troupe add."`
	Requisites      bool          `toml:"requisites" doc:"Also fetch images, scripts and style sheets, even outside the scope."`
	RequisiteScope  Scope         `toml:"requisite_scope" doc:"How far from a seed requisites, sitemaps and the requests of rendered pages may be: prefix, host, domain or any."`
	Sitemaps        bool          `toml:"sitemaps" doc:"Read the sitemaps that robots.txt names."`
	ProbeSitemap    bool          `toml:"probe_sitemap" doc:"Try /sitemap.xml if robots.txt names no sitemap."`
	CheckLinks      bool          `toml:"check_links" doc:"Request the links that leave the scope, but do not follow the links on those pages."`
	FollowActions   bool          `toml:"follow_actions" doc:"Also request the links that log out, or add to a cart or a wish list."`
	Alternates      bool          `toml:"alternates" doc:"Take the targets of canonical and hreflang links as links."`
	DropParams      []string      `toml:"drop_params" doc:"Query and path parameters to remove from links, such as \"utm_*\"."`
}

// Politeness limits the load on each host.
type Politeness struct {
	Delay         time.Duration `toml:"delay" doc:"The shortest wait between a host's answer and the next request to that host."`
	LatencyFactor float64       `toml:"latency_factor" doc:"Wait at least this many times as long as the host's last answer took."`
	MaxCrawlDelay time.Duration `toml:"max_crawl_delay" doc:"Skip a host whose robots.txt asks for a longer Crawl-delay than this."`
	MaxRetryAfter time.Duration `toml:"max_retry_after" doc:"The longest wait after a Retry-After header."`
	PerAddress    int           `toml:"per_address" doc:"The most requests at a time from one node to one IP address."`
	RobotsTTL     time.Duration `toml:"robots_ttl" doc:"How long a robots.txt is used before it is fetched again."`
}

// Fetch says how a request is made.
type Fetch struct {
	UserAgent      string        `toml:"user_agent" doc:"The User-Agent header. Its first word, or the crawler that it names after Mozilla, is the name in robots.txt."`
	Timeout        time.Duration `toml:"timeout" doc:"The time limit for one request, to the end of its answer."`
	MinRate        *Size         `toml:"min_rate" doc:"A download that declares its length may outlast the timeout while it averages this many bytes a second; 0 never lets it. The default is 50kB, or 0 if you set the timeout."`
	IdleTimeout    time.Duration `toml:"idle_timeout" doc:"The longest wait without receiving any data."`
	Retries        int           `toml:"retries" doc:"How many times to retry after 408, 429, 5xx or a network error."`
	RetryWait      time.Duration `toml:"retry_wait" doc:"The wait after a failure. It doubles with each failure in a row."`
	AllowPrivate   bool          `toml:"allow_private" doc:"Allow any URL to have a private or loopback address."`
	Cookies        bool          `toml:"cookies" doc:"Keep the cookies that sites set, and send them back."`
	CookiesFile    string        `toml:"cookies_file" local:"true" doc:"A cookies.txt file with the cookies to start with."`
	CAFile         string        `toml:"ca_file" local:"true" doc:"A PEM file of certificate authorities to trust, in addition to those of the system."`
	Proxies        []string      `toml:"proxies" local:"true" doc:"URLs of http, https or socks5 proxies, used in turn. If empty, HTTP_PROXY, HTTPS_PROXY and ALL_PROXY apply."`
	MaxConnections int           `toml:"max_connections" local:"true" doc:"The most open connections. 0 chooses a number that fits the limit on open files."`

	standIn *StandIn `local:"true"`
}

// Limits keep endless sites and huge answers from stalling the crawl.
type Limits struct {
	PageSize        Size            `toml:"page_size" doc:"The largest body that is parsed, both before and after decoding."`
	DownloadSize    Size            `toml:"download_size" doc:"The largest body that is downloaded without being parsed."`
	HeadSize        Size            `toml:"head_size" doc:"The largest size of an answer's status line and headers."`
	Buffered        Size            `toml:"buffered" local:"true" doc:"The memory that a node may use for the bodies of all its requests together."`
	ExtractMemory   Size            `toml:"extract_memory" local:"true" doc:"The memory that all slots of a node use together for extraction. One page may use three quarters of it."`
	ExtractTime     time.Duration   `toml:"extract_time" doc:"The longest that extraction may work on one page."`
	Redirects       int             `toml:"redirects" doc:"The most redirects in one chain."`
	URLLength       int             `toml:"url_length" doc:"The longest URL, in bytes."`
	SegmentRepeats  int             `toml:"segment_repeats" doc:"How many times the same segment may occur in a path."`
	LinksPerPage    int             `toml:"links_per_page" doc:"The most links to take from one page."`
	QueryVariants   int             `toml:"query_variants" doc:"The most different queries on one path."`
	FilterVariants  int             `toml:"filter_variants" doc:"The most queries on one path that look like combinations of a shop's filters."`
	Subdomains      int             `toml:"subdomains" doc:"The most hosts under one registrable domain, not counting seeds."`
	RememberedLinks int64           `toml:"remembered_links" doc:"The most skipped links that a node remembers, so that wider rules can queue them."`
	SeenMemory      Size            `toml:"seen_memory" local:"true" doc:"The memory that a node uses to tell new URLs from known ones. Beyond 50,000 URLs for each MB, it checks new links against its disk, in batches."`
	ByType          map[string]Size `toml:"by_type" doc:"The largest body for each content type, such as \"video/*\" = 0."`
}

// Workers says how many requests this node makes at a time.
type Workers struct {
	Count        int `toml:"count" doc:"The number of Workers on this node. With 0, only the Workers of other nodes fetch."`
	Slots        int `toml:"slots" doc:"How many requests one Worker makes at a time."`
	MailboxDepth int `toml:"mailbox_depth" doc:"The most URLs that one Worker may have, waiting or being fetched. 0 is twice the slots."`
}

// Window returns the mailbox depth, with the default filled in.
func Window(w Workers) int {
	if w.MailboxDepth == 0 {
		return 2 * w.Slots
	}
	return w.MailboxDepth
}

// Output says what is written.
type Output struct {
	Formats      []Format      `toml:"formats" doc:"The formats to write: jsonl, warc or both."`
	RotateSize   Size          `toml:"rotate_size" doc:"Seal an output file at this size, and start a new one."`
	RotateAfter  time.Duration `toml:"rotate_after" doc:"Also seal an output file at this age, such as 1h. 0 seals by size alone, or at 10m with output.upload."`
	Deduplicate  bool          `toml:"deduplicate" doc:"Store each payload once in the WARC files, whatever its URL, with revisit records for the rest."`
	Upload       string        `toml:"upload" doc:"Copy each sealed file to s3://bucket/prefix. AWS_ENDPOINT_URL names a store other than Amazon S3."`
	KeepUploaded bool          `toml:"keep_uploaded" local:"true" doc:"Keep a file on the disk once it is in the bucket."`
	MachineRole  bool          `toml:"machine_role" local:"true" doc:"Take the keys for the bucket from the role of this machine or container."`
	MinFree      Size          `toml:"min_free" local:"true" doc:"Stop cleanly when the disk has less free space than this."`
	Operator     string        `toml:"operator" doc:"Who runs the crawl, for the warcinfo record."`
	Contact      string        `toml:"contact" doc:"How to reach the operator, for the warcinfo record."`
	Description  string        `toml:"description" doc:"What the crawl is for, for the warcinfo record."`
}

// RotateAfter returns the age at which a file is sealed, or 0. With uploads there always is one,
// since it bounds what a lost disk costs.
func RotateAfter(o Output) time.Duration {
	if o.RotateAfter == 0 && o.Upload != "" {
		return 10 * time.Minute
	}
	return o.RotateAfter
}

// Recrawl says whether and when pages are visited again.
type Recrawl struct {
	Enabled     bool          `toml:"enabled" doc:"Visit pages again and again. The run then exits only with --once."`
	MinInterval time.Duration `toml:"min_interval" doc:"The shortest time between two visits to a page."`
	MaxInterval time.Duration `toml:"max_interval" doc:"The longest time between two visits to a page."`
	Compare     Compare       `toml:"compare" doc:"What must differ for a page to count as changed: its bytes, or its content, which is the title and all that [extract] takes."`
}

// Admin configures the status page, the API and /metrics.
type Admin struct {
	Listen      string `toml:"listen" doc:"The address of the status page, the API, /metrics and /healthz. \"\" turns them off."`
	TokenFile   string `toml:"token_file" doc:"A file with the token, unless TROUPE_ADMIN_TOKEN has it. Any address but loopback needs a token."`
	OpenMetrics bool   `toml:"open_metrics" doc:"Serve /metrics without the token."`
	Pprof       bool   `toml:"pprof" doc:"Serve /debug/pprof."`

	defaultListen string // equals Listen until the user chooses an address
}

// MayMove reports whether the server may use another port when a.Listen is in use.
// It may not if the user chose the address, whether in a file, a flag or Go.
func MayMove(a Admin) bool { return a.Listen == a.defaultListen }

// LetMove sets what [MayMove] reports for as long as a.Listen stays the same.
func LetMove(a *Admin, may bool) {
	a.defaultListen = ""
	if may {
		a.defaultListen = a.Listen
	}
}

// Log configures what goes to standard error.
type Log struct {
	Format LogFormat `toml:"format" doc:"The format of log lines: text or json."`
	Level  LogLevel  `toml:"level" doc:"The lowest level to log: debug, info, warn or error."`
}

// Cluster makes a node one of several. It is off while Listen is empty.
type Cluster struct {
	Name       string        `toml:"name" doc:"This node's name. The default is the machine's host name."`
	Listen     string        `toml:"listen" doc:"The address on which this node listens for other nodes. It also uses the next two ports."`
	Advertise  string        `toml:"advertise" doc:"The address at which other nodes reach this one, if it is behind NAT or in a container."`
	Join       []string      `toml:"join" doc:"The listen addresses of other nodes."`
	SecretFile string        `toml:"secret_file" doc:"The file with the secret that all nodes share."`
	Size       int           `toml:"size" doc:"How many nodes to wait for when the cluster first forms, including backups."`
	Backups    int           `toml:"backups" doc:"How many nodes stand by to replace a runner."`
	WorkerOnly bool          `toml:"worker_only" doc:"Only fetch and parse for other nodes. Keep no state, and have no vote."`
	Heartbeat  time.Duration `toml:"heartbeat" doc:"How often a node renews its permit to fetch."`
	Permit     time.Duration `toml:"permit" doc:"How long a permit lasts. If you do not set it, it is at least three times heartbeat."`

	unsetPermit time.Duration // equals Permit until the user chooses one
}
