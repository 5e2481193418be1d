# Run with `task NAME`, or with nothing installed: go tool -modfile=tools/task.mod task NAME
version: "3"

tasks:
  default:
    cmd: "{{.TASK_EXE}} --list"
    silent: true

  build:
    desc: Build bin/magi
    cmd: go build -trimpath -o bin/magi ./cmd/magi

  install:
    desc: Install magi into Go's bin folder
    cmd: go install -trimpath ./cmd/magi

  test:
    desc: Run the tests that need only Go
    cmd: go test ./... {{.CLI_ARGS}}

  test:agents:
    desc: Run the tests on the real agents, against a scripted model (needs npm, micromamba and redis-server)
    deps: [agents, servers]
    # One package at a time, as each already runs as many agents as there are cores.
    cmd: go test -tags agents -timeout 60m -p 1 ./... {{.CLI_ARGS}}

  test:record:
    desc: Record the real agents again, for `task test` to replay (one agent - `task test:record AGENT=codex`)
    deps: [agents]
    vars:
      DRIVERS: '{{.AGENT | default "acp claude codex opencode" | replace "gemini" "acp" | replace "copilot" "acp" | replace "qwen" "acp" | replace "opencode1" "acp"}}'
    cmds:
      - go test -tags agents -timeout 60m ./internal/conformance -run 'Suite/{{.AGENT}}' -record {{.CLI_ARGS}}
      - go test -tags agents -timeout 60m {{range splitList " " .DRIVERS}}./internal/agent/{{.}} {{end}}-record

  agents:
    desc: Install the pinned agents into the user's cache folder
    run: once
    cmd: go run ./tools/installagents

  servers:
    desc: Install the pinned llama.cpp and Ollama into the user's cache folder
    cmd: go run ./tools/installagents -servers

  lint:
    desc: Run go vet and golangci-lint
    cmds:
      - go vet -tags agents ./...
      - go tool -modfile=tools/golangci-lint.mod golangci-lint run {{.CLI_ARGS}}

  bench:
    desc: Measure magi beside the agents' own interfaces, and at ten times the size (Linux; one part - `task bench -- peers`)
    deps: [agents]
    env: { CGO_ENABLED: "0" }
    cmds:
      - go build -trimpath -ldflags '-s -w' -o bin/magi ./cmd/magi
      - go run ./tools/bench bin/magi {{.CLI_ARGS}}

  bench:go:
    desc: Run the packages' own benchmarks
    cmd: go test -run '^$' -bench . -benchmem -p 1 ./... {{.CLI_ARGS}}

  dist:
    desc: Build the release archives into dist/ (one platform - `task dist -- linux/amd64`)
    cmd: tools/dist/build {{.CLI_ARGS}}

  screenshot:
    desc: Draw docs/screen.svg from the real interface
    deps: [build]
    cmd: go run ./tools/screenshot bin/magi docs/screen.svg
