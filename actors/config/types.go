package config

import "github.com/troupe-crawler/troupe/internal/settings"

// Config is one TOML file. Each table and key of docs/configuration.md is a field:
// crawl.max_pages is Crawl.MaxPages. The lists [[host]], [[task]] and [[extract.rule]]
// are Hosts, Tasks (of actors.Task) and Extract.Rules.
//
// Its fields are:
//
//	Crawl.Seeds []string
//	Crawl.SeedsFile string
//	Crawl.TasksFile string
//	Crawl.Dir string
//	Crawl.Scope Scope
//	Crawl.ExtraScope []string
//	Crawl.Include []string
//	Crawl.Exclude []string
//	Crawl.MaxDepth int
//	Crawl.MaxPages int64
//	Crawl.MaxPagesPerHost int64
//	Crawl.MaxDuration time.Duration
//	Crawl.MaxBytes Size
//	Crawl.Daemon bool
//	Crawl.Requisites bool
//	Crawl.RequisiteScope Scope
//	Crawl.Sitemaps bool
//	Crawl.ProbeSitemap bool
//	Crawl.CheckLinks bool
//	Crawl.FollowActions bool
//	Crawl.Alternates bool
//	Crawl.DropParams []string
//	Politeness.Delay time.Duration
//	Politeness.LatencyFactor float64
//	Politeness.MaxCrawlDelay time.Duration
//	Politeness.MaxRetryAfter time.Duration
//	Politeness.PerAddress int
//	Politeness.RobotsTTL time.Duration
//	Fetch.UserAgent string
//	Fetch.Timeout time.Duration
//	Fetch.MinRate *Size
//	Fetch.IdleTimeout time.Duration
//	Fetch.Retries int
//	Fetch.RetryWait time.Duration
//	Fetch.AllowPrivate bool
//	Fetch.Cookies bool
//	Fetch.CookiesFile string
//	Fetch.CAFile string
//	Fetch.Proxies []string
//	Fetch.MaxConnections int
//	Limits.PageSize Size
//	Limits.DownloadSize Size
//	Limits.HeadSize Size
//	Limits.Buffered Size
//	Limits.ExtractMemory Size
//	Limits.ExtractTime time.Duration
//	Limits.Redirects int
//	Limits.URLLength int
//	Limits.SegmentRepeats int
//	Limits.LinksPerPage int
//	Limits.QueryVariants int
//	Limits.FilterVariants int
//	Limits.Subdomains int
//	Limits.RememberedLinks int64
//	Limits.SeenMemory Size
//	Limits.ByType map[string]Size
//	Workers.Count int
//	Workers.Slots int
//	Workers.MailboxDepth int
//	Output.Formats []Format
//	Output.RotateSize Size
//	Output.RotateAfter time.Duration
//	Output.Deduplicate bool
//	Output.Upload string
//	Output.KeepUploaded bool
//	Output.MachineRole bool
//	Output.MinFree Size
//	Output.Operator string
//	Output.Contact string
//	Output.Description string
//	Extract.Text bool
//	Extract.Markdown bool
//	Extract.MarkdownLinks bool
//	Extract.WholePage bool
//	Extract.Content string
//	Extract.Remove string
//	Extract.Facts []Fact
//	Extract.Follow string
//	Extract.Timeout time.Duration
//	Extract.Fields map[string]string
//	Extract.Items Items
//	Extract.Rules []Rule
//	Extract.Tables []Table
//	Render.Mode RenderMode
//	Render.Browser string
//	Render.Tabs int
//	Render.Timeout time.Duration
//	Render.MaxRequests int
//	Render.WaitFor string
//	Render.Scroll bool
//	Render.Click string
//	Render.Block []string
//	Render.Screenshot bool
//	Render.Rules []RenderRule
//	Recrawl.Enabled bool
//	Recrawl.MinInterval time.Duration
//	Recrawl.MaxInterval time.Duration
//	Recrawl.Compare Compare
//	Admin.Listen string
//	Admin.TokenFile string
//	Admin.OpenMetrics bool
//	Admin.Pprof bool
//	Log.Format LogFormat
//	Log.Level LogLevel
//	Cluster.Name string
//	Cluster.Listen string
//	Cluster.Advertise string
//	Cluster.Join []string
//	Cluster.SecretFile string
//	Cluster.Size int
//	Cluster.Backups int
//	Cluster.WorkerOnly bool
//	Cluster.Heartbeat time.Duration
//	Cluster.Permit time.Duration
//	Hosts []Host
//	Logins []Login
//	Tasks []Task
type Config = settings.Config

// The types of the fields of a [Config].
type (
	// Host is one [[host]] table: the settings for the hosts that it matches.
	//
	// Its fields are:
	//
	//	Match string
	//	Delay *time.Duration
	//	Concurrency int
	//	MaxPages int64
	//	IgnoreRobots bool
	//	IgnoreNofollow bool
	//	Charset string
	//	Headers map[string]string
	//	SecretHeaders map[string]Secret
	//	Username string
	//	Password Secret
	//	Token Secret
	Host = settings.Host
	// Login is one [[login]] table: a form that is filled in before a site's pages are fetched.
	//
	// Its fields are:
	//
	//	URL string
	//	Form string
	//	Fields map[string]string
	//	SecretFields map[string]Secret
	//	LoggedIn string
	Login = settings.Login
	// Rule is one [[extract.rule]] table: the extraction settings for the URLs that it matches.
	//
	// Its fields are:
	//
	//	Match string
	//	Text *bool
	//	Markdown *bool
	//	Content string
	//	Remove string
	//	Follow string
	//	Fields map[string]string
	//	Items Items
	Rule = settings.Rule
	// RenderRule is one [[render.rule]] table: how the URLs that it matches are rendered.
	//
	// Its fields are:
	//
	//	Match string
	//	Mode RenderMode
	//	WaitFor *string
	//	Scroll *bool
	//	Click *string
	RenderRule = settings.RenderRule
	// RenderMode says which pages a browser runs.
	RenderMode = settings.RenderMode
	// Items turns a repeated element into rows.
	//
	// Its fields are:
	//
	//	Selector string
	//	Fields map[string]string
	Items = settings.Items
	// Table is one [[extract.table]]: rows with typed columns, from pages or from an API's answers.
	//
	// Its fields are:
	//
	//	Name string
	//	Match string
	//	Decimal string
	//	Rows Source
	//	Next NextPage
	//	Columns []Column
	Table = settings.Table
	// Source says where a table's rows are found.
	//
	// Its fields are:
	//
	//	CSS string
	//	XPath string
	//	JSON string
	//	JSONLD string
	Source = settings.Source
	// NextPage says where an answer names the next one.
	//
	// Its fields are:
	//
	//	CSS string
	//	XPath string
	//	JSON string
	//	JSONLD string
	//	Param string
	NextPage = settings.NextPage
	// Column is one value of a table's row.
	//
	// Its fields are:
	//
	//	Name string
	//	CSS string
	//	XPath string
	//	JSON string
	//	JSONLD string
	//	Attribute string
	//	Regex string
	//	Type ColumnType
	//	Decimal string
	//	All bool
	//	Required bool
	Column = settings.Column
	// ColumnType is what a column's values are read as.
	ColumnType = settings.ColumnType
	// Size is a number of bytes.
	Size = settings.Size
	// Secret says where a secret is kept, as "env:NAME" or "file:PATH".
	Secret = settings.Secret
	// Compare says what a recrawl judges a change by.
	Compare = settings.Compare
	// Scope says which URLs belong to a seed.
	Scope = settings.Scope
	// Format is a kind of output file.
	Format = settings.Format
	// Fact is a piece of metadata that a page declares.
	Fact = settings.Fact
)

// The values of [Scope], [Compare], [RenderMode], [Format], [Fact] and [ColumnType].
const (
	ScopePrefix = settings.ScopePrefix
	ScopeHost   = settings.ScopeHost
	ScopeDomain = settings.ScopeDomain
	ScopeAny    = settings.ScopeAny

	CompareBytes   = settings.CompareBytes
	CompareContent = settings.CompareContent

	RenderOff    = settings.RenderOff
	RenderAuto   = settings.RenderAuto
	RenderAlways = settings.RenderAlways

	JSONL = settings.JSONL
	WARC  = settings.WARC

	FactDescription = settings.FactDescription
	FactAuthor      = settings.FactAuthor
	FactPublished   = settings.FactPublished
	FactLanguage    = settings.FactLanguage
	FactCanonical   = settings.FactCanonical
	FactRobots      = settings.FactRobots
	FactJSONLD      = settings.FactJSONLD
	FactLinks       = settings.FactLinks

	TypeText     = settings.TypeText
	TypeNumber   = settings.TypeNumber
	TypeURL      = settings.TypeURL
	TypeDate     = settings.TypeDate
	TypeBool     = settings.TypeBool
	TypeHTML     = settings.TypeHTML
	TypeMarkdown = settings.TypeMarkdown
)
