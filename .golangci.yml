version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - nilnesserr
    - unconvert
    - usestdlibvars
  settings:
    staticcheck:
      dot-import-whitelist:
        - github.com/crdkit/crdkit/internal/testkit
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
