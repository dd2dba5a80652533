#!/usr/bin/env bash
# Sets the machine up, installing only what is missing, and runs things.
set -euo pipefail
cd "$(dirname "$0")"
tools=$PWD/target/tools
# The tests start Python hundreds of times, and without its bytecode each start compiles NumPy again.
export PYTHONPYCACHEPREFIX=$tools/bytecode PYTHONDONTWRITEBYTECODE=

say() { echo "x: $*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

apt_install() { # packages...
  { have apt-get && { [ "$(id -u)" = 0 ] || have sudo; }; } || die "install $*, and run this again"
  say "installing $* with apt"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# A folder of tools is current if it was made from these files, and here, since tools have their own place written into them.
stamp() { echo "$tools"; cat "$@"; }
is_current() { stamp "${@:2}" | cmp -s - "$tools/$1/installed"; } # folder, files...
mark_current() { stamp "${@:2}" >"$tools/$1/installed"; }

need_python() { # folder, requirements files...
  is_current "$@" && return
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || die "python3 must be 3.11 or later"
  say "installing ${*:2} into $tools/$1"
  python3 -m venv --clear "$tools/$1"
  "$tools/$1/bin/pip" install --quiet --no-compile --requirement <(cat "${@:2}")
  mark_current "$@"
}

packaging() { # script, arguments...
  # The build backend brings a Python that has the requirements.
  [ -n "${X_PYTHON:-}" ] || need_python packaging packaging/requirements.txt
  "${X_PYTHON:-$tools/packaging/bin/python}" "packaging/$1.py" "${@:2}"
}

conda_install() { # folder, packages...
  say "installing $1 from conda-forge into $tools/$1"
  packaging conda install "$tools/$1" "${@:2}"
}

need_program() { # program, conda-forge's package
  export PATH=$PATH:$tools/$2/bin
  have "$1" || conda_install "$2" "$2"
}

# .cargo/config.toml points the build there.
need_gdal() {
  [[ $tools != *" "* ]] || die "conda-forge's pkg-config cannot work in a folder whose path has a space; move the checkout, or set UV_CACHE_DIR"
  is_current gdal packaging/gdal/* || { rm -rf "$tools/gdal"; conda_install gdal; mark_current gdal packaging/gdal/*; }
}

# GDAL's programs, which the tests and the benchmark compare with.
use_gdal() {
  export PATH=$tools/gdal/bin:$PATH PROJ_DATA=$tools/gdal/share/proj
}

need_gdal_scripts() {
  [ -e "$tools/gdal/bin/gdal_calc.py" ] && return
  conda_install gdal-scripts "gdal ==$(gdal-config --version)" "sqlite >=3.52"
  ln -sf "$tools/gdal-scripts/bin/gdal_calc.py" "$tools/gdal/bin"
}

need_rust() {
  have cargo || die "Rust 1.95 or later is needed; get it from https://rustup.rs"
  have cc || apt_install build-essential
  [ -d "$(rustc --print target-libdir --target wasm32-wasip2)" ] && return
  say "adding the wasm32-wasip2 target with rustup"
  rustup target add wasm32-wasip2 || die "the plugins need Rust's wasm32-wasip2 target; install it, and run this again"
}

need_node() {
  export PATH=$tools/node/bin:$PATH
  # The conformance suite does not start on Node 20.
  { have npm && node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)'; } || conda_install node "nodejs >=22"
}

need_packages() { # folder to install into, folder of package.json
  is_current "$1" "$2/package-lock.json" && return
  have npm || need_node
  say "installing $2/package.json into $tools/$1"
  mkdir -p "$tools/$1" && cp "$2"/package{,-lock}.json "$tools/$1"
  (cd "$tools/$1" && npm ci --silent --ignore-scripts --no-audit --no-fund --no-update-notifier)
  mark_current "$1" "$2/package-lock.json"
}

need_chromium() {
  [ -n "${GEOWARRANT_CHROMIUM:-}" ] && return
  export PATH=$PATH:/Applications/Chromium.app/Contents/MacOS
  have chromium || have Chromium || apt_install chromium
  GEOWARRANT_CHROMIUM=$(command -v chromium || command -v Chromium) && export GEOWARRANT_CHROMIUM
}

need_sources() { need_rust; need_gdal; need_packages leaflet plugins/tools/render/web; }

need_test_tools() {
  need_sources; use_gdal; need_node; need_packages npm tests/client
  need_python venv tests/requirements.txt packaging/requirements.txt
}

need_patchelf() { [ "$(uname)" = Darwin ] || need_program patchelf patchelf; }

# Temporal's SDK takes minutes to build, so it is left out unless it is asked for.
[ "${2:-}" != cluster ] || export GEOWARRANT_CLUSTER=1
# The cluster's crate has no tests, so it is not built. Naming it gives the build scripts and macros the features that the linter needs too.
workspace=(--workspace --locked ${GEOWARRANT_CLUSTER:+--features geowarrant/temporal})
built=${CARGO_TARGET_DIR:-target}
program=$built/release/geowarrant

build() { need_sources; cargo build --release --locked ${GEOWARRANT_CLUSTER:+--features temporal}; }

need_oracles() {
  need_test_tools; need_patchelf; need_program pgrep procps-ng; need_program minio minio-server
  [ -z "${GEOWARRANT_CLUSTER:-}" ] || need_program temporal temporalio-cli
}

run_tests() {
  need_sources; need_chromium
  # They install while the tests compile. The second call only puts them on the path.
  need_oracles & cargo test "${workspace[@]}" --no-run || { wait; exit 1; }
  wait $!; need_oracles
  # The tests on real files are reported as ignored unless there is a folder of them.
  cargo test "${workspace[@]}" --no-fail-fast -- ${GEOWARRANT_TEST_DATA:+--include-ignored} "$@"
}

lint() {
  need_test_tools; need_program shellcheck shellcheck
  { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1 || rustup component add rustfmt clippy
  cargo fmt --all --check
  # Side by side, since each leaves a core idle for much of its time. Each crate is checked once, for the machine that it runs on.
  cargo clippy --locked --all-targets --all-features --package 'geowarrant*' -- -D warnings &
  local host=$! failed=0
  lint_plugins_and_scripts &
  wait $! || failed=1
  wait "$host" && return "$failed"
}

lint_plugins_and_scripts() {
  cargo clippy --locked --all-targets --target wasm32-wasip2 --target-dir "$built/plugins" --profile plugin-dev \
    --package={geowarrant-sdk,geowarrant-kit,'tool-*','domain-*','guest-*','example-*','template-*'} -- -D warnings
  shellcheck x .ci/run
  "$tools/npm/node_modules/.bin/biome" ci --colors=off
  "$tools/npm/node_modules/.bin/tsc" --noEmit --allowJs --checkJs --strict --target es2023 --lib es2023,dom --moduleDetection legacy \
    --typeRoots "$tools/npm/node_modules/@types" --types leaflet plugins/tools/render/web/*.{js,ts}
  "$tools/venv/bin/ruff" check --quiet .
  "$tools/venv/bin/ruff" format --quiet --check .
  rm -rf "$tools/bindings"
  "$tools/venv/bin/componentize-py" -d wit -d sdk/examples/gaps/world.wit -w example:gaps/gaps bindings "$tools/bindings"
  MYPYPATH=$tools/bindings "$tools/venv/bin/mypy" --strict --follow-imports=silent --follow-untyped-imports fixtures packaging sdk/examples/gaps plugins/tools/provenance/src/python plugins/tools/code/src/python/ee
}

# Nothing is linked, so the C parts of the crates are left out, and Linux's GDAL stands in for the version.
lint_for_macos() {
  need_sources; rustup target add aarch64-apple-darwin
  PKG_CONFIG_ALLOW_CROSS=1 CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true \
    cargo clippy --locked --all-targets --target aarch64-apple-darwin --package=geowarrant{,-engine,-front,-geo,-protocol,-workspace} -- -D warnings
}

fuzz() { # seconds for each parser, parsers...
  need_sources
  local folder=$PWD/target/fuzz host fuzzer parser parsers=("${@:2}")
  host=$(rustc --print host-tuple)
  # Sanitizers need a nightly compiler, and these parsers have no unsafe code. Naming a target keeps the flags from macros.
  RUSTFLAGS="-Cpasses=sancov-module $(echo -Cllvm-args=-sanitizer-coverage-{level=4,inline-8bit-counters,pc-table,trace-compares})" \
    cargo build --locked --profile fuzz --target "$host" --target-dir "$folder" --package geowarrant-fuzz --features fuzzer,libfuzzer-sys/link_libfuzzer --example fuzzer
  fuzzer=$folder/$host/fuzz/examples/fuzzer
  [ $# -gt 1 ] || read -ra parsers <<<"$("$fuzzer" | xargs)"
  for parser in "${parsers[@]}"; do
    mkdir -p "$folder"/{corpus/"$parser",tmp} "tests/fuzz/found/$parser"
    TMPDIR=$folder/tmp GEOWARRANT_FUZZ=$parser "$fuzzer" -max_total_time="${1:-60}" -timeout=10 \
      -artifact_prefix="tests/fuzz/found/$parser/" "$folder/corpus/$parser" 2>"$folder/$parser.log" || { tail -n 30 "$folder/$parser.log"; exit 1; }
    say "$parser: $(tail -n 1 "$folder/$parser.log")"
  done
  rm -r "$folder/tmp"
}

trials() { # sweep, limits, soak, interfaces or gate; then its arguments
  local trial names=(gate sweep limits soak interfaces)
  build; need_test_tools
  [ $# = 0 ] || names=("$1")
  for trial in "${names[@]}"; do
    say "$trial"
    if [ "$trial" = gate ]; then
      need_python peer tests/bench/requirements.txt; "$tools/peer/bin/python" tests/gate/run.py --peer
    else
      "$tools/venv/bin/python" "tests/trials/$trial.py" "${@:2}"
    fi
  done
}

generate() {
  need_test_tools
  python3 fixtures/generate.py
  # One after the other, since the binary embeds the manifests.
  GEOWARRANT_BLESS=1 cargo test "${workspace[@]}" --quiet -- manifest_is_current
  GEOWARRANT_BLESS=1 cargo test "${workspace[@]}" --quiet -- the_tool_list_equals_its_snapshots
  "$built/debug/geowarrant" --config tests/every_tool.toml --workspace docs tools --markdown >docs/tools.md
  GEOWARRANT_BLESS=1 cargo test "${workspace[@]}" --quiet -- the_guide_runs
}

bench() {
  build; use_gdal; need_gdal_scripts; need_python peer tests/bench/requirements.txt
  # Only its compiled core is raced, and its requirements include PyTorch.
  "$tools/peer/bin/pip" install --quiet --no-deps cdts==0.23.0
  [ -z "${GEOWARRANT_CLUSTER:-}" ] || need_program temporal temporalio-cli
  [[ " $* " != *" --profile "* ]] || need_program perf linux-perf
  "$tools/peer/bin/python" tests/bench/run.py "$@"
}

case ${1:-} in
  setup) need_sources ;;
  build) build; say "built $program" ;;
  demo) build; "$program" demo ;;
  test) run_tests "${@:2}" ;;
  package) build; need_patchelf; packaging package "$program" "${@:2}" ;;
  pin) packaging conda pin ;;
  fuzz) fuzz "${@:2}" ;;
  trials) trials "${@:2}" ;;
  lint) if [ "${2:-}" = macos ]; then lint_for_macos; else lint; fi ;;
  generate) generate ;;
  bench) bench "${@:2}" ;;
  *) die "usage: ./x demo | setup | build [cluster] | package [KIND] | test [FILTER | cluster] | lint [macos] | generate | pin | bench [NAME] | trials [NAME] | fuzz [SECONDS [PARSER]]" ;;
esac
