resources: [../base]
patches:
- path: failover.yaml
