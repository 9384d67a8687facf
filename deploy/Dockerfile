# Build the image from the project's top folder:
#   docker build -f deploy/Dockerfile -t pdconv:0.2.0 \
#          --build-arg PDCONV_COMMIT="$(git rev-parse --short HEAD)" .
FROM debian:12-slim AS build
WORKDIR /src
# The tools are installed before the sources are copied, so that a change to the sources does not
# install them again.
COPY deploy/install-deps.sh deploy/
RUN deploy/install-deps.sh build package toolchain
COPY --from=mambaorg/micromamba:2.9.0 /bin/micromamba /usr/local/bin/
COPY deploy/install-toolchain.sh deploy/
RUN deploy/install-toolchain.sh /opt/toolchain
ENV PATH=/opt/toolchain/bin:$PATH
COPY . .
# The copy has no .git, so this argument tells the build which commit `--version` should name.
ARG PDCONV_COMMIT
RUN make deb

FROM debian:12-slim
COPY --from=build /src/build/dist /tmp/dist
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends /tmp/dist/*.deb ca-certificates \
    && rm -rf /tmp/dist /var/lib/apt/lists/*
# The user is given as a number, so that Kubernetes can tell that it is not root.
USER 65532:65532
CMD ["pdconv", "--help"]
