FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -tags kustomize_disable_go_plugin_support -ldflags '-s -w' -o /crdkit ./cmd/crdkit

# A CI job needs a shell, and --previous git:REF and vendor need git.
FROM alpine:3.22
RUN apk add --no-cache ca-certificates git && adduser -D -u 65532 crdkit
# The checkout that is mounted here belongs to another user, and git would refuse to read it.
RUN git config --system --add safe.directory '*'
COPY --from=build /crdkit /usr/local/bin/crdkit
USER 65532:65532
WORKDIR /work
ENTRYPOINT ["crdkit"]
