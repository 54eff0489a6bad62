# Opens a pull request each week in which a vendored CRD has a new release.
name: Update CRDs
on:
  schedule:
  - cron: "17 5 * * 1"
  workflow_dispatch: {}
permissions:
  contents: write
  pull-requests: write
concurrency: update-crds
jobs:
  update:
    runs-on: ubuntu-latest
    env:
      BRANCH: update-crds
      GH_TOKEN: ${{ github.token }}
    steps:
    - uses: actions/checkout@v5
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache: false
    - run: go install github.com/crdkit/crdkit/cmd/crdkit@latest
    # Exit 1 means that one source was left alone. The others still get their pull request.
    - id: update
      continue-on-error: true
      run: crdkit vendor update -o markdown >"$RUNNER_TEMP/report.md"
    - name: Open or refresh the pull request
      run: |
        cat "$RUNNER_TEMP/report.md" >>"$GITHUB_STEP_SUMMARY"
        git add --all
        if git diff --cached --quiet; then exit 0; fi
        git switch --create "$BRANCH"
        git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
          commit --message 'Update vendored CRDs'
        git push --force origin "$BRANCH"
        head --bytes 60000 "$RUNNER_TEMP/report.md" >"$RUNNER_TEMP/body.md" # GitHub takes 65,536 characters
        if [ -z "$(gh pr list --head "$BRANCH" --json number --jq '.[].number')" ]; then
          gh pr create --head "$BRANCH" --title 'Update vendored CRDs' --body-file "$RUNNER_TEMP/body.md"
        else
          gh pr edit "$BRANCH" --body-file "$RUNNER_TEMP/body.md"
        fi
    - if: steps.update.outcome == 'failure'
      run: exit 1
