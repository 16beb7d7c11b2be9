SHELL = bash
.SHELLFLAGS = -o pipefail -c
export CGO_ENABLED = 0
export GOFLAGS = -trimpath -buildvcs=false
export RAPID_SEED ?= 1

VERSION ?= 0.1.0
PREFIX ?= /usr/local
BUILD = go build -ldflags '-s -w -X nullray/jail/protocol.Version=$(VERSION)'

.PHONY: all test test-race lint vet generate bench bench-peers test-live test-mcp test-tools test-inspect test-kernels test-suites test-dist test-faults test-settings fuzz install uninstall dist clean

all:
	$(BUILD) -o bin/nullray ./cmd/nullray

test: all
	TEST_BINARY=$(CURDIR)/bin/nullray go test -vet off ./...

# The detector needs cgo, with which no jail can be built. So the scripts run unconfined, less those about the jail.
RACE = -race -gcflags all=-dwarf=false -ldflags -w
test-race:
	CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 go test -vet off $(RACE) ./agent/... ./elevate/... ./jail/... ./profiles/... ./sandbox/...
	CGO_ENABLED=1 go build $(RACE) -o bin/race/nullray ./cmd/nullray
	TEST_RACE=1 TEST_BINARY=$(CURDIR)/bin/race/nullray go test -vet off -parallel 8 -run TestScripts \
		-skip 'TestScripts/(verify|findings_.*|state|notes|secrets|manage|plan_commands|instructions|patch)$$' ./tests/modes ./tests/longrun ./tests/sessions ./tests/tools

# The tags are those of the tests that have a target of their own. The two programs with cgo need libseccomp's headers.
TAGS = dist,everyday,kernels,live,mutants,published,record,suites
WITH_CGO = ./sandbox/filter/generate ./tests/setups/launch
lint:
	golangci-lint run --allow-serial-runners --build-tags $(TAGS)
	CGO_ENABLED=1 golangci-lint run --allow-serial-runners $(WITH_CGO)

vet:
	go vet -tags $(TAGS) ./...
	CGO_ENABLED=1 go vet $(WITH_CGO)
	GOARCH=arm64 go build -gcflags 'all=-N -l -dwarf=false' ./...

generate:
	go generate ./...

bench: all
	go run ./tests/bench $(SECTIONS)

# ONLY="codex exec" narrows it to peers (codex claude pi srt) and rows (command step exec bill).
bench-peers: all
	tests/bench/peers

test-live: all
	tests/live/run

# Downloads MCP servers that others publish. It needs npm, pip and uv.
test-mcp: all
	TEST_BINARY=$(CURDIR)/bin/nullray go test -tags published -count=1 -run Published -v ./tests/extensions

# Downloads package managers into TOOLS_DIR. It needs python3, npm, go, cargo, mvn, gradle and micromamba. ONLY=pnpm narrows it, as a pattern.
TOOLS_DIR ?= $(HOME)/.cache/nullray-test-tools
test-tools: all
	tests/everyday/install "$(TOOLS_DIR)"
	TOOLS_DIR="$(TOOLS_DIR)" TEST_BINARY=$(CURDIR)/bin/nullray go test -count 1 -timeout 0 -tags everyday -v -run 'TestTools/$(ONLY)' ./tests/everyday | grep -av '^=== [RP]'

test-inspect: all
	SLOW_FIXTURES=1 TEST_BINARY=$(CURDIR)/bin/nullray go test -count 1 ./tests/inspect

test-kernels:
	tests/kernels/run $(BUILD)

# It needs root. tests/suites/run says how to narrow it.
test-suites: all
	TEST_BINARY=$(CURDIR)/bin/nullray tests/suites/run

# A file of its own, so that "make && sudo make install" needs no Go as root.
bin/nullray: go.mod go.sum $(shell find cmd sandbox jail agent elevate profiles -type f -name '*.*' ! -path '*/testdata/*')
	$(BUILD) -o $@ ./cmd/nullray

TO = $(DESTDIR)$(PREFIX)
MANUAL = share/man/man1/nullray.1
FOR_BASH = share/bash-completion/completions/nullray
FOR_ZSH = share/zsh/site-functions/_nullray
FOR_FISH = share/fish/vendor_completions.d/nullray.fish
PLACE = | install -Dm644 /dev/stdin

install: bin/nullray
	install -D bin/nullray "$(TO)/bin/nullray"
	bin/nullray --man $(PLACE) "$(TO)/$(MANUAL)"
	bin/nullray --completions bash $(PLACE) "$(TO)/$(FOR_BASH)"
	bin/nullray --completions zsh $(PLACE) "$(TO)/$(FOR_ZSH)"
	bin/nullray --completions fish $(PLACE) "$(TO)/$(FOR_FISH)"

uninstall:
	cd "$(TO)" && rm -f bin/nullray $(MANUAL) $(FOR_BASH) $(FOR_ZSH) $(FOR_FISH)

dist: all
	.ci/dist $(VERSION) $(BUILD)

test-dist: dist
	go test -count 1 -tags dist ./tests/packages

test-faults: all
	TEST_BINARY=$(CURDIR)/bin/nullray TEST_KILLS=200 go test -count 1 ./tests/faults

# ONLY=NULLRAY_GATE narrows it, as a pattern. It needs root.
test-settings:
	go test -count 1 -timeout 0 -tags mutants -v -run 'TestMutants/$(ONLY)' ./tests/settings | grep -av '^=== [RP]'

FUZZTIME ?= 10s
fuzz:
	grep -rHo --include='*_test.go' '^func Fuzz\w*' . | sed 's|/[^/]*:func||' | sort | while read -r package target; do \
		echo "$$target"; go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) "$$package" | sed '/^fuzz: /d' || exit; \
	done

clean:
	rm -rf bin dist
