apiVersion: shop.example/v1
kind: Cache
metadata:
  name: sessions
spec:
  failover: true
  evicton: lru
---
apiVersion: v1
kind: Service
metadata:
  name: sessions
spec:
  ports:
  - port: 6379
