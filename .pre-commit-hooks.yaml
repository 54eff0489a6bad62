# These run the crdkit on your PATH. They take folders as args, not the changed files,
# since a verdict depends on CRDs and kustomizations that may not have changed.
# They always run, since pre-commit does not count a deleted file as changed.
# To report only what a commit affects, give crdkit-check the args [--previous=git:HEAD, --changed, .].
- id: crdkit-check
  name: crdkit check
  description: Give the Kubernetes API server's verdict on manifests.
  entry: crdkit check
  args: [.]
  language: system
  always_run: true
  pass_filenames: false
- id: crdkit-lint
  name: crdkit lint
  description: Find errors and common pitfalls in CRDs.
  entry: crdkit lint
  args: [.]
  language: system
  always_run: true
  pass_filenames: false
