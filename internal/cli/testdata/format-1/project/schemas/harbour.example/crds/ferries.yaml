apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ferries.harbour.example}
spec:
  group: harbour.example
  scope: Namespaced
  names: {plural: ferries, kind: Ferry}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.decks, statusReplicasPath: .status.decks}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [port, engine]
            x-kubernetes-validations:
            - {rule: "self.decks * 100 >= self.seats", messageExpression: "'%d seats need more decks'.format([self.seats])", fieldPath: .seats}
            properties:
              port:
                type: string
                pattern: ^[a-z]+$
                maxLength: 20
                x-kubernetes-validations: [{rule: self == oldSelf, message: port is immutable}]
              engine: {type: string, enum: [diesel, electric], default: electric}
              decks: {type: integer, minimum: 1, default: 1}
              seats: {type: integer, maximum: 900, default: 50}
              launched: {type: string, format: date-time, nullable: true}
              draught: {x-kubernetes-int-or-string: true}
              flags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
              stops:
                type: array
                maxItems: 8
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    minutes: {type: number, default: 5}
              fares: {type: object, additionalProperties: {type: integer}}
              cargo: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
          status:
            type: object
            properties:
              decks: {type: integer}
  - name: v1beta1
    served: true
    storage: false
    deprecated: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
