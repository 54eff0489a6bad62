apiVersion: flags.example.com/v1
kind: FeatureFlag
metadata:
  name: new-checkout
spec:
  owner: payments
  rolloutPercent: 25
  environments: [dev, staging]
