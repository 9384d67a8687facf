# From the project's top folder: docker build -f deploy/Dockerfile -t pdconv:0.1.0 .
FROM debian:12-slim AS build
WORKDIR /src
# First and alone, so that a change to the sources does not install the compiler again.
COPY deploy/install-deps.sh deploy/
RUN deploy/install-deps.sh build package
COPY . .
RUN make deb

FROM debian:12-slim
COPY --from=build /src/build/dist /tmp/dist
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends /tmp/dist/*.deb ca-certificates \
    && rm -rf /tmp/dist /var/lib/apt/lists/*
# By number, so that Kubernetes can tell that it is not root.
USER 65532:65532
CMD ["pdconv", "--help"]
