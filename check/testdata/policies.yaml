apiVersion: v1
kind: Namespace
metadata:
  name: strict
  labels: {tier: strict, pod-security.kubernetes.io/enforce: baseline}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: limits, namespace: strict}
data: {labels: "1"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: tidy}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
    - {apiGroups: [apps, batch, harbour.example], apiVersions: [v1], operations: [CREATE], resources: ["*"]}
  matchConditions: [{name: not-sweep, expression: "object.metadata.name != 'sweep'"}]
  variables: [{name: count, expression: "has(object.metadata.labels) ? size(object.metadata.labels) : 0"}]
  validations:
  - expression: variables.count >= int(params.data.labels)
    messageExpression: "'%s wants %s labels on %s'.format([namespaceObject.metadata.name, params.data.labels, object.apiVersion])"
  - expression: object.metadata.name != 'gull' || has(object.metadata.finalizers)
    message: gull must be moored
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: tidy}
spec:
  policyName: tidy
  validationActions: [Deny]
  paramRef: {name: limits, parameterNotFoundAction: Deny}
  matchResources: {namespaceSelector: {matchLabels: {tier: strict}}}
