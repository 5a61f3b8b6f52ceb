# One image with batond, the CLI and etcd. Any release that tools/packages.txt covers will do as the base.
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS runtime
COPY tools/packages.txt /src/tools/
COPY tools/scripts/common.sh tools/scripts/install-packages /src/tools/scripts/
RUN /src/tools/scripts/install-packages runtime etcd && rm -rf /var/lib/apt/lists/*

FROM runtime AS build
RUN /src/tools/scripts/install-packages build
WORKDIR /src
COPY . .
RUN cmake --preset release && cmake --build build --target batond baton

FROM runtime
# The volume is open to all, so that the image runs under any --user. What a node creates there is its user's alone.
RUN useradd --uid 7092 --user-group --home-dir /var/lib/baton --shell /usr/sbin/nologin baton \
    && install --directory --owner baton --group baton --mode 1777 /var/lib/baton
COPY packaging/image.toml /etc/baton/
COPY LICENSE /usr/share/doc/baton/
COPY --from=build /src/build/bin/batond /src/build/bin/baton /usr/local/bin/
USER 7092:7092
WORKDIR /var/lib/baton
VOLUME /var/lib/baton
EXPOSE 7092 8092 9092
# A single node where nobody logs in, so publish its ports on loopback only, as in `-p 127.0.0.1:7092:7092`.
# Every BATON_ variable overrides these defaults. docker-compose.yml runs a cluster.
CMD ["batond", "--defaults=/etc/baton/image.toml"]
