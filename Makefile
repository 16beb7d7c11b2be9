export CGO_ENABLED = 0
export GOFLAGS = -trimpath -buildvcs=false

.PHONY: all test bench

all:
	go build -ldflags '-s -w' -o bin/nullray ./cmd/nullray

test: all
	TEST_BINARY=$(CURDIR)/bin/nullray go test ./...

bench: all
	go run ./tests/bench $(SECTIONS)
