# Objects that the server accepts. The differential tests make slips in them.
apiVersion: harbour.example/v1
kind: Ferry
metadata:
  name: gull
  labels: {line: north}
  finalizers: [harbour.example/moor]
  ownerReferences:
  - {apiVersion: v1, kind: ConfigMap, name: timetable, uid: one}
spec:
  port: oban
  decks: 2
  seats: 150
  launched: "2020-05-01T00:00:00Z"
  draught: 10%
  flags: [blue, white]
  stops: [{name: mull, minutes: 12.5}, {name: iona}]
  fares: {adult: 7, child: 3}
  cargo: {apiVersion: v1, kind: Crate, metadata: {name: salt, labels: {dry: "yes"}}, weight: 3}
status: {decks: 1}
---
apiVersion: harbour.example/v1beta1
kind: Ferry
metadata: {name: tern}
spec: {port: oban}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tickets, annotations: {team: harbour}}
spec:
  replicas: 2
  selector: {matchLabels: {app: tickets}}
  strategy: {rollingUpdate: {maxSurge: 25%}}
  template:
    metadata: {labels: {app: tickets}}
    spec:
      containers:
      - name: web
        image: tickets:1
        env: [{name: PORT, value: "80"}]
        ports: [{containerPort: 80, name: http}]
        resources: {requests: {cpu: 100m}, limits: {cpu: 1}}
        securityContext: {privileged: true}
---
apiVersion: v1
kind: Pod
metadata: {name: porter}
spec:
  tolerations: [{key: tide, operator: Exists}]
  volumes: [{name: scratch, emptyDir: {sizeLimit: 1Gi}}]
  containers: [{name: main, image: porter, volumeMounts: [{name: scratch, mountPath: /scratch}]}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: sweep}
spec:
  parallelism: 1
  template:
    spec: {restartPolicy: Never, containers: [{name: main, image: broom}]}
---
apiVersion: v1
kind: Service
metadata: {name: tickets}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  ipFamilyPolicy: PreferDualStack
  selector: {app: tickets}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: timetable
  managedFields:
  - {manager: helm, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:data": {}}}
immutable: true
data: {first: "06:00"}
binaryData: {logo: AAAA}
---
apiVersion: v1
kind: Namespace
metadata:
  name: quay
  labels: {pod-security.kubernetes.io/enforce: baseline}
---
apiVersion: v1
kind: Endpoints
metadata: {name: radar}
subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: crew}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sailor}
subjects: [{kind: Group, name: crew}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: tickets}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: tickets}
  maxReplicas: 4
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: buoys.harbour.example}
spec:
  group: harbour.example
  scope: Cluster
  names: {plural: buoys, kind: Buoy}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          depth: {type: integer, default: 3, x-kubernetes-validations: [{rule: self > 0}]}
