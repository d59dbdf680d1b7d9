# Build from the repository's root, since go.mod takes podsteward from ../../:
#   docker build -f examples/operator/Dockerfile -t gangjob-operator:dev .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src/examples/operator
COPY go.mod go.sum /src/
COPY operator/go.mod operator/go.sum /src/operator/
COPY examples/operator/go.mod examples/operator/go.sum ./
RUN go mod download
COPY . /src
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -buildvcs=false -trimpath -o /operator .

# The operator talks only to the API server, whose CA comes with the service account.
FROM scratch
COPY --from=build /operator /operator
USER 65532:65532
ENTRYPOINT ["/operator"]
