# Builds the packages for a version's tag, tries each wheel, and attaches them to a draft release. It has never been run.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        # The oldest of each, since a package needs the system that built it or a later one.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-14, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: ./x package
      - name: Try the wheel without the build's GDAL
        run: |
          python -m venv "$RUNNER_TEMP/trial"
          "$RUNNER_TEMP/trial/bin/pip" install target/package/*.whl
          rm -r target/tools
          cd "$RUNNER_TEMP/trial"
          bin/geowarrant demo
          bin/geowarrant doctor | tee report
          grep --quiet '(files) on, .* (sockets) on' report
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          # The conda package has the same name on every platform.
          path: |
            target/package/*.whl
            target/package/*.tar.gz
            target/package/*.deb

  draft:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --notes "See CHANGELOG.md." ./*
        env:
          GH_TOKEN: ${{ github.token }}
