apiVersion: shop.example/v1
kind: Cache
metadata:
  name: sessions
spec:
  failover: true
