// Package settings defines the tables and keys of the TOML file, and their defaults.
//
// It lies below the packages that read settings, so that none of them imports
// actors/config, which loads and checks them. A key's doc tag
// is the line that `troupe init` prints for it. A key tagged local:"true" belongs
// to one node; all others are the crawl's, and a cluster must agree on them.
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
	Recrawl    Recrawl      `toml:"recrawl"`
	Admin      Admin        `toml:"admin" local:"true"`
	Log        Log          `toml:"log" local:"true"`
	Cluster    Cluster      `toml:"cluster" local:"true"`
	Hosts      []Host       `toml:"host"`
	Tasks      []model.Task `toml:"task" local:"true"`
}

// Crawl says where a crawl starts and how far it goes.
type Crawl struct {
	Seeds           []string      `toml:"seeds" local:"true" doc:"URLs to start from."`
	SeedsFile       string        `toml:"seeds_file" local:"true" doc:"A text or CSV list of seeds; \"-\" is standard input."`
	TasksFile       string        `toml:"tasks_file" local:"true" doc:"A JSONL file of tasks, one whole request a line."`
	Dir             string        `toml:"dir" local:"true" doc:"The folder that holds state/ and output/."`
	Scope           Scope         `toml:"scope" doc:"How far from a seed links are followed: prefix, host, domain or any."`
	Include         []string      `toml:"include" doc:"Regular expressions; if there are any, a link must match one."`
	Exclude         []string      `toml:"exclude" doc:"Regular expressions; a link that matches one is not followed."`
	MaxDepth        int           `toml:"max_depth" doc:"Links followed in a row from a seed."`
	MaxPages        int64         `toml:"max_pages" doc:"Pages in the whole crawl; 0 is no limit. Raise it to go on."`
	MaxPagesPerHost int64         `toml:"max_pages_per_host" doc:"Pages from each host; 0 is no limit. Raise it to go on."`
	MaxDuration     time.Duration `toml:"max_duration" doc:"Stop a run after this long; 0s is no limit."`
	MaxBytes        Size          `toml:"max_bytes" doc:"Stop once the crawl has downloaded this much; 0 is no limit."`
	Daemon          bool          `toml:"daemon" doc:"Stay up when nothing is queued, and wait for troupe add."`
	Requisites      bool          `toml:"requisites" doc:"Also fetch images, scripts and style sheets, even outside the scope."`
	Sitemaps        bool          `toml:"sitemaps" doc:"Read the sitemaps that robots.txt names."`
	ProbeSitemap    bool          `toml:"probe_sitemap" doc:"Also try /sitemap.xml where robots.txt names none."`
	CheckLinks      bool          `toml:"check_links" doc:"Request links that leave the scope, without following them further."`
	DropParams      []string      `toml:"drop_params" doc:"Query and path parameters to remove from links, such as \"utm_*\"."`
}

// Politeness says how gently each host is asked.
type Politeness struct {
	Delay         time.Duration `toml:"delay" doc:"The least pause between a host's answer and the next request to it."`
	LatencyFactor float64       `toml:"latency_factor" doc:"Pause at least this many times as long as the last answer took."`
	MaxCrawlDelay time.Duration `toml:"max_crawl_delay" doc:"A host whose Crawl-delay is longer is skipped, never hurried."`
	MaxRetryAfter time.Duration `toml:"max_retry_after" doc:"The longest Retry-After that is waited out."`
	PerAddress    int           `toml:"per_address" doc:"Requests at a time from one node to one IP address."`
	RobotsTTL     time.Duration `toml:"robots_ttl" doc:"How long a robots.txt is used before it is fetched again."`
}

// Fetch says how a request is made.
type Fetch struct {
	UserAgent      string        `toml:"user_agent" doc:"The User-Agent header; its first word is the robots.txt token."`
	Timeout        time.Duration `toml:"timeout" doc:"The longest that one whole request may take."`
	IdleTimeout    time.Duration `toml:"idle_timeout" doc:"The longest wait without a byte."`
	Retries        int           `toml:"retries" doc:"Further tries after 408, 429, 5xx or a network error."`
	RetryWait      time.Duration `toml:"retry_wait" doc:"The wait after a failure; it doubles with each one in a row."`
	AllowPrivate   bool          `toml:"allow_private" doc:"Dial private and loopback addresses for any URL."`
	Cookies        bool          `toml:"cookies" doc:"Keep the cookies that sites set, and send them back."`
	CookiesFile    string        `toml:"cookies_file" local:"true" doc:"A cookies.txt to start from."`
	CAFile         string        `toml:"ca_file" local:"true" doc:"A PEM file of certificate authorities to trust beside the system's."`
	Proxies        []string      `toml:"proxies" local:"true" doc:"http, https or socks5 proxy URLs, used in turn; else HTTP_PROXY and its kin."`
	MaxConnections int           `toml:"max_connections" local:"true" doc:"Open connections; 0 fits the process's file limit."`
}

// Limits keep a trap from holding the crawl.
type Limits struct {
	PageSize       Size            `toml:"page_size" doc:"A body that is parsed, before and after decoding."`
	DownloadSize   Size            `toml:"download_size" doc:"Any other body."`
	HeadSize       Size            `toml:"head_size" doc:"The status line and headers of an answer."`
	Buffered       Size            `toml:"buffered" local:"true" doc:"The bytes that all slots of a node hold together."`
	ExtractMemory  Size            `toml:"extract_memory" local:"true" doc:"The memory that all slots of a node use together for extraction. One page may use three quarters of it."`
	ExtractTime    time.Duration   `toml:"extract_time" doc:"The longest that extraction may work on one page."`
	Redirects      int             `toml:"redirects" doc:"Hops in one chain of redirects."`
	URLLength      int             `toml:"url_length" doc:"Bytes in a URL."`
	SegmentRepeats int             `toml:"segment_repeats" doc:"Times that one segment may occur in a path."`
	LinksPerPage   int             `toml:"links_per_page" doc:"Links taken from one page."`
	QueryVariants  int             `toml:"query_variants" doc:"Different queries on one path."`
	FilterVariants int             `toml:"filter_variants" doc:"Those of them that hold several values and were found on that same path."`
	Subdomains     int             `toml:"subdomains" doc:"Hosts under one registrable domain, seeds aside."`
	ByType         map[string]Size `toml:"by_type" doc:"Body limits by content type, such as \"video/*\" = 0."`
}

// Workers sizes this node's fetching.
type Workers struct {
	Count        int `toml:"count" doc:"Workers on this node, by default one a core; 0 uses remote Workers only."`
	Slots        int `toml:"slots" doc:"Requests that one Worker makes at a time."`
	MailboxDepth int `toml:"mailbox_depth" doc:"Unanswered leases that one Worker may hold; 0 is twice the slots."`
}

// Window is the effective mailbox depth.
func Window(w Workers) int {
	if w.MailboxDepth == 0 {
		return 2 * w.Slots
	}
	return w.MailboxDepth
}

// Output says what is written.
type Output struct {
	Formats     []Format `toml:"formats" doc:"Any of jsonl and warc."`
	RotateSize  Size     `toml:"rotate_size" doc:"An output file is sealed once it is this large."`
	MinFree     Size     `toml:"min_free" local:"true" doc:"Stop cleanly when the disk has less room than this."`
	Operator    string   `toml:"operator" doc:"Who runs the crawl, for the warcinfo record."`
	Contact     string   `toml:"contact" doc:"How to reach them, for the warcinfo record."`
	Description string   `toml:"description" doc:"What the crawl is for, for the warcinfo record."`
}

// Recrawl says whether and when pages are visited again.
type Recrawl struct {
	Enabled     bool          `toml:"enabled" doc:"Revisit pages; the run stays up unless it is given --once."`
	MinInterval time.Duration `toml:"min_interval" doc:"The shortest time between two visits to a page."`
	MaxInterval time.Duration `toml:"max_interval" doc:"The longest time between two visits to a page."`
}

// Admin configures the status page, the API and /metrics.
type Admin struct {
	Listen      string `toml:"listen" doc:"Where /metrics, /healthz, /api/v1 and the status page listen; \"\" is nowhere."`
	TokenFile   string `toml:"token_file" doc:"A file with the token that any address but loopback needs; or TROUPE_ADMIN_TOKEN."`
	OpenMetrics bool   `toml:"open_metrics" doc:"Serve /metrics without the token."`
	Pprof       bool   `toml:"pprof" doc:"Serve /debug/pprof."`

	movable string // the value of Listen that nobody has asked for
}

// MayMove reports whether the server may take another port when a.Listen is in use.
// It may until the user names an address, be it in a file, a flag or Go.
func MayMove(a Admin) bool { return a.Listen == a.movable }

// LetMove sets what [MayMove] reports for as long as a.Listen stays the same.
func LetMove(a *Admin, may bool) {
	if a.movable = ""; may {
		a.movable = a.Listen
	}
}

// Log configures what goes to standard error.
type Log struct {
	Format LogFormat `toml:"format" doc:"text or json."`
	Level  LogLevel  `toml:"level" doc:"debug, info, warn or error."`
}

// Cluster makes a node one of several. It is off while Listen is empty.
type Cluster struct {
	Name       string        `toml:"name" doc:"This node's name; by default the host name."`
	Listen     string        `toml:"listen" doc:"The gossip address; the next two ports carry actors and raft."`
	Advertise  string        `toml:"advertise" doc:"The address at which others reach listen, behind NAT or in a container."`
	Join       []string      `toml:"join" doc:"Gossip addresses of other nodes."`
	SecretFile string        `toml:"secret_file" doc:"The file with the secret that all nodes share."`
	Size       int           `toml:"size" doc:"Nodes to wait for when the cluster first forms, backups included."`
	Backups    int           `toml:"backups" doc:"Nodes that stand by with no share."`
	WorkerOnly bool          `toml:"worker_only" doc:"Only lend Workers: keep no state and have no vote."`
	Heartbeat  time.Duration `toml:"heartbeat" doc:"How often a node renews its permit to fetch."`
	Permit     time.Duration `toml:"permit" doc:"How long a permit lasts."`
}
