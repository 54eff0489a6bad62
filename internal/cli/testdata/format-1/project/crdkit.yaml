version: 1
kubernetes-version: "1.37"
check:
  ignore-field: ["Ferry:spec.seats"]
  require-checked: true
rules:
  status-without-subresource: error
vendor:
  ferries:
    from: ../../ferries.yaml
