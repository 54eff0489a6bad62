apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: caches.shop.example
spec:
  group: shop.example
  scope: Namespaced
  names: {plural: caches, kind: Cache}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              replicas: {type: integer, default: 1}
              failover: {type: boolean, default: false}
            x-kubernetes-validations:
            - rule: "!self.failover || self.replicas >= 2"
              message: needs at least 2 replicas
              fieldPath: .failover
