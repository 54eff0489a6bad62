apiVersion: v1
kind: Namespace
metadata:
  name: dock
  labels: {pod-security.kubernetes.io/enforce: baseline}
---
apiVersion: v1
kind: LimitRange
metadata: {name: small, namespace: dock}
spec:
  limits:
  - {type: Container, max: {memory: 1Gi}, default: {memory: 256Mi}}
  - {type: Pod, max: {memory: 1536Mi}}
  - {type: PersistentVolumeClaim, max: {storage: 5Gi}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: usual}
value: 10
globalDefault: true
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: patient}
value: 20
preemptionPolicy: Never
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: vm}
handler: vm
overhead: {podFixed: {cpu: 100m}}
scheduling: {nodeSelector: {runtime: vm}, tolerations: [{key: vm, operator: Exists}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: crew, namespace: dock}
data: {team: deck}
---
# It sorts before the policy whose label it reads, so it has to run again.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: a-shift}
spec:
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules: [{apiGroups: ["*"], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, configmaps, ferries]}]
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: "Object{metadata: Object.metadata{labels: {'shift': object.metadata.?labels.?team.orValue('none') + '-early'}}}"
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: a-shift}
spec: {policyName: a-shift}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: team}
spec:
  reinvocationPolicy: Never
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{apiGroups: ["*"], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, configmaps, ferries]}]
  variables: [{name: team, expression: "object.metadata.?annotations.?team.orValue(params.data.team)"}]
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'team': string(variables.team)}}}"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: team}
spec: {policyName: team, paramRef: {name: crew, parameterNotFoundAction: Allow}}
---
# The container that it adds gets the LimitRange's default when admission runs again.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: sidecar}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  matchConditions: [{name: asked, expression: "object.metadata.?annotations.?sidecar.hasValue()"}]
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: "[JSONPatch{op: 'add', path: '/spec/containers/-', value: Object.spec.containers{name: object.metadata.annotations.sidecar, image: object.metadata.annotations.image}}]"
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: sidecar}
spec: {policyName: sidecar}
---
# Its warnings show what admission made of an object.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: echo}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: ["*"], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, configmaps, ferries]}]
  validations:
  - expression: "false"
    messageExpression: "'labels: %s %s'.format([object.metadata.?labels.?team.orValue(''), object.metadata.?labels.?shift.orValue('')])"
  - expression: object.kind != 'Pod'
    messageExpression: >-
      'pod: %s %s %s %s %s %s %s'.format([object.spec.priorityClassName, object.spec.priority, object.spec.preemptionPolicy,
      object.spec.?overhead.?cpu.orValue(''), object.spec.?nodeSelector.?runtime.orValue(''), object.spec.tolerations.map(t, t.key),
      object.spec.containers.map(c, c.resources.limits.memory)])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: echo}
spec: {policyName: echo, validationActions: [Warn]}
