# A job for .gitlab-ci.yml: findings fail the pipeline, and show in the merge request's test report.
crdkit:
  image:
    name: $CI_REGISTRY_IMAGE/crdkit # built from crdkit's Dockerfile
    entrypoint: [""]
  rules:
  - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    variables:
      CHANGE: --previous=git:$CI_MERGE_REQUEST_DIFF_BASE_SHA --changed # only what the merge request affects
  - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: "0" # a shallow clone may lack the merge request's base
  script: # add --fetch to both lines if you use remote charts or sources
  - crdkit check $CHANGE -o junit . >crdkit.xml || true
  - crdkit check $CHANGE .
  artifacts:
    when: always
    reports:
      junit: crdkit.xml
