name: The action
on: [pull_request]
permissions:
  contents: read
jobs:
  examples:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v5
    - uses: ./
      with:
        paths: examples/featureflag
        args: --require-checked
        sarif-file: crdkit.sarif
