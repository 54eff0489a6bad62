name: crdkit
description: Give the Kubernetes API server's verdict on manifests, as annotations and SARIF.
branding: {icon: check-circle, color: blue}

inputs:
  command:
    description: The command to run, check or lint.
    default: check
  paths:
    description: The files and folders to check, one on each line.
    default: .
  args:
    description: More flags, one on each line and with = before a value, as in --previous=git:HEAD^ and --changed.
    default: ""
  fetch:
    description: Whether check downloads remote charts and sources. They are kept in the repository's Actions cache.
    default: "false"
  summary:
    description: Whether to write a diff of the rendered objects to the job summary. It needs --previous, in args or crdkit.yaml.
    default: "false"
  sarif-file:
    description: A file to write the report to as SARIF. Without it, there are only annotations.
    default: ""
  upload-sarif:
    description: Whether to send that file to code scanning, which needs security-events write and, in a private repository, actions read.
    default: "false"

runs:
  using: composite
  steps:
  - id: find
    shell: bash
    run: '"$GITHUB_ACTION_PATH/.github/action/find"'
  - id: cache
    if: steps.find.outputs.key != ''
    uses: actions/cache/restore@v4
    with:
      path: ${{ runner.temp }}/crdkit-bin
      key: ${{ steps.find.outputs.key }}
  - if: steps.find.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
    uses: actions/setup-go@v6
    with:
      go-version: "1.26"
      cache: false
  - if: steps.find.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
    shell: bash
    run: CGO_ENABLED=0 go build -C "$GITHUB_ACTION_PATH" -ldflags '-s -w' -o "$RUNNER_TEMP/crdkit-bin/" ./cmd/crdkit
  # Saved now, since a job that fails on a finding would not save it at its end.
  - if: steps.find.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
    uses: actions/cache/save@v4
    with:
      path: ${{ runner.temp }}/crdkit-bin
      key: ${{ steps.find.outputs.key }}
  - id: sources
    if: inputs.fetch == 'true'
    shell: bash
    run: '"$GITHUB_ACTION_PATH/.github/action/sources"'
  - id: restored
    if: inputs.fetch == 'true'
    uses: actions/cache/restore@v4
    with:
      path: ${{ steps.sources.outputs.folder }}
      key: ${{ steps.sources.outputs.prefix }}
      restore-keys: ${{ steps.sources.outputs.prefix }}
  - id: run
    shell: bash
    run: '"$GITHUB_ACTION_PATH/.github/action/run"'
    env:
      CRDKIT_COMMAND: ${{ inputs.command }}
      CRDKIT_PATHS: ${{ inputs.paths }}
      CRDKIT_ARGS: ${{ inputs.args }}
      CRDKIT_FETCH: ${{ inputs.fetch }}
      CRDKIT_SUMMARY: ${{ inputs.summary }}
      CRDKIT_SARIF_FILE: ${{ inputs.sarif-file }}
  - id: fetched
    if: ${{ !cancelled() && inputs.fetch == 'true' }}
    shell: bash
    run: '"$GITHUB_ACTION_PATH/.github/action/sources"'
  - if: ${{ !cancelled() && steps.fetched.outputs.key != '' && steps.fetched.outputs.key != steps.restored.outputs.cache-matched-key }}
    uses: actions/cache/save@v4
    with:
      path: ${{ steps.fetched.outputs.folder }}
      key: ${{ steps.fetched.outputs.key }}
  - if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.run.outputs.sarif == 'written' }}
    uses: github/codeql-action/upload-sarif@v4
    with:
      sarif_file: ${{ inputs.sarif-file }}
      category: crdkit-${{ inputs.command }}
