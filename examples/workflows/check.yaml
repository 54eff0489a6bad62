# Annotates a pull request with the API server's verdict, and sends it to code scanning.
name: Check manifests
on:
  pull_request: {}
  push: # checks everything, and fills the cache that pull requests read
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
        fetch-depth: 2 # in a pull request, HEAD^ is the base branch
    - uses: crdkit/crdkit@main # pin a commit
      with:
        args: |
          --previous=git:HEAD^
          ${{ github.event_name == 'pull_request' && '--changed' || '' }}
          --require-checked
        fetch: true # downloads remote charts and caches them; in a public repository, not for private charts
        summary: true # shows a diff of the rendered objects
        sarif-file: crdkit.sarif
        upload-sarif: true
