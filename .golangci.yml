version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - nilnesserr
    - unconvert
    - usestdlibvars
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
