# ./x installs the rest.
FROM rust:1.95-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends sudo \
    && useradd --create-home --shell /bin/bash developer \
    && echo 'developer ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/developer
