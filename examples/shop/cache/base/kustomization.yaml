resources: [crd.yaml, cache.yaml]
