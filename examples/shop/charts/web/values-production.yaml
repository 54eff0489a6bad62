replicas: 3
memory:
  request: 512Mi
