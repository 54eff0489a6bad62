image: shop.example/web:1.4
replicas: 1
memory:
  request: 128Mi
  limit: 256Mi
