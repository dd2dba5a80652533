# See docs/install.md.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN ./x package deb

FROM debian:bookworm-slim
RUN --mount=from=build,source=/source/target/package,target=/package \
    apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates /package/*.deb \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 geowarrant \
    && install --directory --owner geowarrant /data
USER geowarrant
WORKDIR /data
ENTRYPOINT ["geowarrant"]
CMD ["serve"]
