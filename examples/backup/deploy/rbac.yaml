apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: backup-operator
rules:
  # It only waits for its CRD. An administrator applies crds/.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [backups.backup.example.com]
    verbs: [get]
  - apiGroups: [backup.example.com]
    resources: [backups]
    verbs: [get, list, watch, patch]
  - apiGroups: [backup.example.com]
    resources: [backups/status]
    verbs: [patch]
  # For blockOwnerDeletion, where OwnerReferencesPermissionEnforcement is on.
  - apiGroups: [backup.example.com]
    resources: [backups/finalizers]
    verbs: [update]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: backup-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: backup-operator
subjects:
  - kind: ServiceAccount
    name: backup-operator
    namespace: backup-system
