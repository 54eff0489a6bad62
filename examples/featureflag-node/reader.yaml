apiVersion: v1
kind: ServiceAccount
metadata: {name: flag-reader}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: flag-reader}
rules:
- {apiGroups: [flags.example.com], resources: [featureflags], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: flag-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: flag-reader}
subjects: [{kind: ServiceAccount, name: flag-reader}]
