apiVersion: harbour.example/v1
kind: Ferry
metadata: {name: gull}
spec: {port: calais, decks: 10, seats: 901}
