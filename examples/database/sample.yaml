apiVersion: data.example.com/v1
kind: Database
metadata:
  name: orders
spec:
  engine: postgres
  replicas: 2
  storage: 20Gi
---
apiVersion: data.example.com/v1alpha1
kind: Database
metadata:
  name: sessions
spec:
  dbEngine: redis
