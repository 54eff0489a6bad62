apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: database-operator
rules:
  # The controller, which reads from its cache.
  - apiGroups: [data.example.com]
    resources: [databases]
    verbs: [list, watch]
  - apiGroups: [data.example.com]
    resources: [databases/status]
    verbs: [patch]
  # For blockOwnerDeletion, where OwnerReferencesPermissionEnforcement is on.
  - apiGroups: [data.example.com]
    resources: [databases/finalizers]
    verbs: [update]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, watch, create, update]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch, create, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, create, update]
  # Its own CRD and webhooks. RBAC cannot limit create to a name.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [create]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [databases.data.example.com]
    verbs: [get, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [database-operator]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: database-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: database-operator}
subjects:
  - {kind: ServiceAccount, name: database-operator, namespace: database-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: database-operator
  namespace: database-system
rules:
  # The certificate that the replicas share.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [database-operator-webhook-tls]
    verbs: [get, update]
  # Leader election.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [database-operator]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: database-operator
  namespace: database-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: database-operator}
subjects:
  - {kind: ServiceAccount, name: database-operator, namespace: database-system}
