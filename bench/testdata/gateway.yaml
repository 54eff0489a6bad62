apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: edge
spec:
  controllerName: shop.example/edge
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: shop
spec:
  gatewayClassName: edge
  listeners:
    - name: http
      protocol: HTTP
      port: 80
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: basket
spec:
  parentRefs:
    - name: shop
  hostnames: [shop.example]
  rules:
    - matches:
        - path: {type: PathPrefix, value: /basket}
      backendRefs:
        - name: basket
          port: 8080
