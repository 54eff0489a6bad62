# crdkit backup, format 1
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  creationTimestamp: "2026-12-25T17:11:17Z"
  name: ferries.harbour.example
  uid: c5f128a9-cbb2-41cc-8a04-cef3bd7dca9a
spec:
  conversion:
    strategy: None
  group: harbour.example
  names:
    kind: Ferry
    listKind: FerryList
    plural: ferries
    singular: ferry
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              cargo:
                type: object
                x-kubernetes-embedded-resource: true
                x-kubernetes-preserve-unknown-fields: true
              decks:
                default: 1
                minimum: 1
                type: integer
              draught:
                x-kubernetes-int-or-string: true
              engine:
                default: electric
                enum:
                - diesel
                - electric
                type: string
              fares:
                additionalProperties:
                  type: integer
                type: object
              flags:
                items:
                  type: string
                type: array
                x-kubernetes-list-type: set
              launched:
                format: date-time
                nullable: true
                type: string
              port:
                maxLength: 20
                pattern: ^[a-z]+$
                type: string
                x-kubernetes-validations:
                - message: port is immutable
                  rule: self == oldSelf
              seats:
                default: 50
                maximum: 900
                type: integer
              stops:
                items:
                  properties:
                    minutes:
                      default: 5
                      type: number
                    name:
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            required:
            - port
            - engine
            type: object
            x-kubernetes-validations:
            - fieldPath: .seats
              messageExpression: '''%d seats need more decks''.format([self.seats])'
              rule: self.decks * 100 >= self.seats
          status:
            properties:
              decks:
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.decks
        statusReplicasPath: .status.decks
      status: {}
  - deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: false
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-25T17:11:17Z"
  labels:
    kubernetes.io/metadata.name: quay
  name: quay
  uid: e2d3bbcb-e075-4ef5-b9a1-61f99c343434
spec:
  finalizers:
  - kubernetes
---
apiVersion: harbour.example/v1
kind: Ferry
metadata:
  creationTimestamp: "2026-12-25T17:11:18Z"
  name: gull
  namespace: quay
  uid: 283a568a-4743-49f2-b334-755b316503a9
spec:
  decks: 1
  engine: electric
  port: calais
  seats: 50
---
apiVersion: harbour.example/v1
kind: Ferry
metadata:
  creationTimestamp: "2026-12-25T17:11:19Z"
  name: tern
  namespace: quay
  ownerReferences:
  - apiVersion: harbour.example/v1
    kind: Ferry
    name: gull
    uid: 283a568a-4743-49f2-b334-755b316503a9
  uid: 0024cb6f-7623-402c-977d-723423c561ab
spec:
  decks: 2
  engine: electric
  port: dover
  seats: 50
status:
  decks: 2
---
# end of backup: 4 documents
