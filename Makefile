GO ?= go
GOLANGCI_LINT ?= golangci-lint
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
COMMIT = $(shell git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null)

# The path is absolute because each package's tests run in their own folder.
RACE = GORACE="suppressions='$(CURDIR)/cluster/testdata/race.supp'"

.PHONY: build test test-pdf test-browser test-s3 test-archive test-network test-upgrade test-dist simulate soak bench lint generate dist clean

# The static binary ./troupe.
build:
	CGO_ENABLED=0 $(GO) build -trimpath -ldflags '-X github.com/troupe-crawler/troupe/internal/version.commit=$(COMMIT)' -o troupe ./cmd/troupe

# The simulator and the frontier start no goroutines of their own, so the race detector would only slow them.
# Three packages run at a time, since many tests wait for timers. `make lint` runs vet, and -w spares linking the debugger's tables.
TEST = $(GO) test -p 3 -vet=off -ldflags=-w
test:
	$(RACE) $(TEST) -race $$($(GO) list ./... | grep -v -e /internal/sim$$ -e /frontier$$)
	$(TEST) ./actors/internal/sim ./frontier

# The tests that start PDFium. Compiling its WebAssembly under the race detector would take minutes.
test-pdf:
	$(GO) test -tags pdfium -run '^TestPDFium' ./fetch ./fetch/internal/page/pdf

# The tests that render pages; needs Chromium. BROWSER_PROGRAM=chromium tries the full browser.
test-browser:
	$(GO) test -count=1 -tags browser -run '^TestBrowser' ./fetch/internal/browser -browser '$(BROWSER_PROGRAM)'
	$(GO) test -count=1 -tags browser -run '^TestBrowser' ./cmd/internal/report ./examples ./cmd/internal/clustertest

# The tests that upload to a real S3 server on loopback; needs versitygw.
test-s3:
	$(GO) test -count=1 -tags s3 -run '^TestS3' ./internal/bucket ./persistence ./cmd/internal/clustertest

# Replays a WACZ in ReplayWeb.page, and opens a mirror of Python's manual from disk. Needs chromium, npm and Debian's python3.11-doc.
# ReplayWeb.page is under the AGPL, so it is fetched for this test and is no part of Troupe.
test-archive:
	dir=$$(mktemp -d) && trap 'rm -rf "$$dir"' EXIT && \
	(cd "$$dir" && tar xzf "$$(npm pack --silent replaywebpage@2.5.3)") && \
	$(GO) test -count=1 -tags archive -run '^TestArchiveIn' ./examples -replaywebpage "$$dir/package"

# Cuts a real cluster apart in network namespaces; needs Linux, root, iproute2 and nftables.
test-network:
	$(GO) test -count=1 -tags network -run '^TestNetwork' ./cmd/internal/clustertest

# Upgrades a crawling cluster to a build with one more setting and message field; needs Linux.
test-upgrade:
	$(GO) test -count=1 -run '^TestRollingUpgrade' ./cmd/internal/clustertest -upgrade

# Builds the packages, crawls with the image, and installs and removes the .deb; needs Linux, root, umoci, skopeo and systemd.
test-dist:
	$(GO) test -count=1 -tags dist -run '^TestInstall' ./cmd/internal/dist

# Runs the simulator: make simulate SEEDS=20000 FIRST=1
SEEDS ?= 2000
FIRST ?= 1
simulate:
	$(GO) test ./actors/internal/sim -count=1 -run Seeds -v -timeout 0 -seeds $(SEEDS) -first $(FIRST)

# The figures of docs/performance.md; needs Linux. BENCH="steady recrawl" chooses measurements.
bench: build
	$(GO) run ./cmd/internal/bench $(BENCH)

# Three nodes crawl an endless web into a bucket, and lose one node after another; needs Linux and versitygw.
SOAK ?= 1h
soak: build
	$(GO) run ./cmd/internal/bench -length $(SOAK) soak

lint:
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	$(GO) vet ./...
	$(GOLANGCI_LINT) run

# The Go code of the messages; needs protoc.
generate:
	protoc --plugin=protoc-gen-go="$$($(GO) tool -n protoc-gen-go)" \
		-I internal/wire --go_out=internal/wire --go_opt=paths=source_relative internal/wire/*.proto

# Archives, .deb packages, container images and checksums in dist/.
dist:
	rm -rf dist
	$(GO) run ./cmd/internal/dist -out dist $(PLATFORMS)

clean:
	rm -rf troupe dist
