# A job for .gitlab-ci.yml: findings fail the pipeline, and show in the merge request's test report.
crdkit:
  image:
    name: $CI_REGISTRY_IMAGE/crdkit # built from crdkit's Dockerfile
    entrypoint: [""]
  script:
  - crdkit check -o junit . >crdkit.xml || true
  - crdkit check .
  artifacts:
    when: always
    reports:
      junit: crdkit.xml
