apiVersion: v1
kind: ServiceAccount
metadata:
  name: flags-api
  namespace: flags
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: flags-api
  namespace: flags
rules:
  - apiGroups: [flags.example.com]
    resources: [featureflags]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: flags-api
  namespace: flags
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: flags-api
subjects:
  - kind: ServiceAccount
    name: flags-api
    namespace: flags
