apiVersion: v1
kind: Namespace
metadata:
  name: database-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: database-operator
  namespace: database-system
---
apiVersion: v1
kind: Service
metadata:
  name: database-operator
  namespace: database-system
spec:
  selector:
    app.kubernetes.io/name: database-operator
  ports:
    - name: webhooks
      port: 443
      targetPort: webhooks
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: database-operator
  namespace: database-system
spec:
  # Both serve the webhooks, without which no Database can be written. One reconciles.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: database-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: database-operator
    spec:
      serviceAccountName: database-operator
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: example.com/database-operator:v1 # replace with your build
          args:
            - --webhook-service=database-operator
            - --namespace=$(POD_NAMESPACE)
            - --leader-elect
            - --probe-address=:8081
            - --metrics-address=:8080
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - {name: webhooks, containerPort: 9443}
            - {name: probes, containerPort: 8081}
            - {name: metrics, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            initialDelaySeconds: 15
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
