# ./x installs the rest, with sudo and micromamba.
FROM mambaorg/micromamba:2 AS micromamba

FROM rust:1.95-bookworm
COPY --from=micromamba /bin/micromamba /usr/local/bin/
RUN apt-get update \
    && apt-get install --yes --no-install-recommends sudo \
    && useradd --create-home --shell /bin/bash developer \
    && echo 'developer ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/developer
