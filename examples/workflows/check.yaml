# Annotates a pull request with the API server's verdict, and sends it to code scanning.
name: Check manifests
on:
  pull_request: {}
  push: # fills the cache that pull requests read
    branches: [main]
permissions:
  actions: read # upload-sarif needs it in a private repository
  contents: read
  security-events: write
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v5
      with:
        fetch-depth: 2 # the commit before is a pull request's base
    - uses: crdkit/crdkit@main # pin a commit
      with:
        args: |
          --previous=git:HEAD^
          --require-checked
        sarif-file: crdkit.sarif
        upload-sarif: true
