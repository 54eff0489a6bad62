# Valid objects that between them use every model in requiredFields.
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: a}
  spec: &workload
    selector: {matchLabels: {app: a}}
    template:
      metadata: {labels: {app: a}}
      spec:
        containers:
          - name: a
            image: a
            ports: [{containerPort: 80}]
            env: [{name: A}]
            volumeMounts: [{name: a, mountPath: /a}]
        volumes: [{name: a}, {name: unused}]
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a}, spec: *workload}
- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a}, spec: *workload}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: a}
  spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}
- apiVersion: batch/v1
  kind: CronJob
  metadata: {name: a}
  spec:
    schedule: "@daily"
    jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
- {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}]}}
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata: {name: a}
  spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: a}
  rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: a}
  roleRef: {kind: Role, name: a}
  subjects: [{kind: User, name: a}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: a}
  roleRef: {kind: ClusterRole, name: a}
