# Pairs of an object as it was applied and as it is to be. The test names them.

# The update removes minReplicas, which was set in another version.
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: tickets}, minReplicas: 5, maxReplicas: 9, targetCPUUtilizationPercentage: 50}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: tickets}, maxReplicas: 2}
---
# An immutable field changes together with the version.
apiVersion: harbour.example/v1beta1
kind: Ferry
spec: {port: oban}
---
apiVersion: harbour.example/v1
kind: Ferry
spec: {port: mull}
---
# The update removes seats, which would need more decks.
apiVersion: harbour.example/v1beta1
kind: Ferry
spec: {port: oban, decks: 3, seats: 300}
---
apiVersion: harbour.example/v1
kind: Ferry
spec: {port: oban, decks: 1}
---
# Only the previous version allows this many seats, and ratcheting keeps them.
apiVersion: harbour.example/v1beta1
kind: Ferry
spec: {port: oban, decks: 10, seats: 1000}
---
apiVersion: harbour.example/v1
kind: Ferry
spec: {port: oban, decks: 11, seats: 1000}
---
# Client-side apply drops a null before it creates the object.
apiVersion: v1
kind: ConfigMap
immutable: true
data: {first: "06:00", last: null}
---
apiVersion: v1
kind: ConfigMap
immutable: true
data: {first: "06:00"}
---
# Admission sets the priority, and keeps it.
apiVersion: v1
kind: Pod
spec: {priority: 0, containers: [{name: main, image: porter}]}
---
apiVersion: v1
kind: Pod
spec: {containers: [{name: main, image: porter}]}
