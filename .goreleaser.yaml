# goreleaser release --clean. With ONLY_LINUX=1 it builds only for Linux on x86-64.
version: 2
project_name: crdkit

env:
- CGO_ENABLED=0
- GOFLAGS=-trimpath -tags=kustomize_disable_go_plugin_support

before:
  hooks:
  - go run ./internal/cli/manual build

builds:
- &build
  id: linux-amd64
  main: ./cmd/crdkit
  targets: [linux_amd64]
  ldflags: ['-s -w -X github.com/crdkit/crdkit/internal/cli.released=v{{ .Version }}']
  mod_timestamp: "{{ .CommitTimestamp }}"
- <<: *build
  id: others
  targets: [linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
  skip: '{{ isEnvSet "ONLY_LINUX" }}'

archives:
- formats: [tar.gz]
  format_overrides:
  - {goos: windows, formats: [zip]}
  files:
  - LICENSE
  - README.md
  - {src: 'build/completions/*', dst: completions, strip_parent: true}
  - {src: 'build/man/*', dst: man, strip_parent: true}

nfpms:
- formats: [deb]
  description: The Kubernetes API server as a tool
  homepage: https://github.com/crdkit/crdkit
  maintainer: The crdkit project
  license: Apache-2.0
  section: devel
  suggests: [git]
  contents:
  - {src: crdkit, dst: /usr/bin/kubectl-crdkit, type: symlink}
  - {src: build/completions/crdkit.bash, dst: /usr/share/bash-completion/completions/crdkit}
  - {src: build/completions/crdkit.zsh, dst: /usr/share/zsh/vendor-completions/_crdkit}
  - {src: build/completions/crdkit.fish, dst: /usr/share/fish/vendor_completions.d/crdkit.fish}
  - {src: 'build/man/*', dst: /usr/share/man/man1/}
  - {src: LICENSE, dst: /usr/share/doc/crdkit/copyright}

checksum:
  name_template: checksums.txt
