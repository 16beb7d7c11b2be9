export CGO_ENABLED = 0
export GOFLAGS = -trimpath -buildvcs=false

VERSION ?= 0.1.0
PREFIX ?= /usr/local
BUILD = go build -ldflags '-s -w -X main.version=$(VERSION)'

.PHONY: all test lint generate bench bench-peers test-live test-mcp test-kernels install dist clean

all:
	$(BUILD) -o bin/nullray ./cmd/nullray

test: all
	TEST_BINARY=$(CURDIR)/bin/nullray go test ./...

# With cgo, so that the filter generator is checked too. It needs libseccomp's headers.
lint:
	CGO_ENABLED=1 golangci-lint run --allow-serial-runners

generate:
	go generate ./...

bench: all
	go run ./tests/bench $(SECTIONS)

# ONLY="codex exec" narrows it to peers (codex claude pi srt) and rows (oneshot step exec).
bench-peers: all
	tests/bench/peers

test-live: all
	tests/live/run

# Downloads MCP servers that others publish. It needs npm, pip and uv.
test-mcp: all
	TEST_BINARY=$(CURDIR)/bin/nullray go test -tags published -count=1 -run Published -v ./tests/extensions

test-kernels: all
	tests/kernels/run

SHARE = $(DESTDIR)$(PREFIX)/share
install: all
	install -D bin/nullray $(DESTDIR)$(PREFIX)/bin/nullray
	mkdir -p $(SHARE)/man/man1 $(SHARE)/bash-completion/completions $(SHARE)/zsh/site-functions $(SHARE)/fish/vendor_completions.d
	bin/nullray --man > $(SHARE)/man/man1/nullray.1
	bin/nullray --completions bash > $(SHARE)/bash-completion/completions/nullray
	bin/nullray --completions zsh > $(SHARE)/zsh/site-functions/_nullray
	bin/nullray --completions fish > $(SHARE)/fish/vendor_completions.d/nullray.fish

clean:
	rm -rf bin dist
