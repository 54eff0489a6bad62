apiVersion: v1
kind: Namespace
metadata:
  name: flags
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flags-api
  namespace: flags
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: flags-api
  template:
    metadata:
      labels:
        app.kubernetes.io/name: flags-api
    spec:
      serviceAccountName: flags-api
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: flags-api
          image: registry.example.com/flags-api:v1 # replace with your build
          args: ["--environment=prod", "--listen=:8080"]
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 2
          lifecycle:
            preStop: # keep answering until the Service has dropped this Pod
              sleep:
                seconds: 5
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
