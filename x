#!/usr/bin/env bash
# Sets the machine up, installing only what is missing, and runs things.
set -euo pipefail
cd "$(dirname "$0")"
tools=$PWD/target/tools

say() { echo "x: $*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

conda_install() { # folder, packages...
  local conda folder=$tools/$1
  conda=$(command -v micromamba || command -v mamba || command -v conda) || die "cannot install ${*:2}: install it, or micromamba, and run this again"
  say "installing ${*:2} from conda-forge into $folder"
  "$conda" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "${@:2}"
}

install() { # name, then its packages for apt, Homebrew and conda-forge
  local packages
  if have apt-get && { [ "$(id -u)" = 0 ] || have sudo; } && [ -z "${GEOWARRANT_USE_CONDA:-}" ]; then
    read -ra packages <<<"$2" && say "installing $2 with apt"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
  elif have brew && [ -z "${GEOWARRANT_USE_CONDA:-}" ]; then
    read -ra packages <<<"$3" && say "installing $3 with Homebrew"
    brew install "${packages[@]}"
  else
    read -ra packages <<<"$4" && conda_install "$1" "${packages[@]}"
  fi
}

has_gdal() {
  if [ -d "$tools/gdal" ]; then
    export PATH=$tools/gdal/bin:$PATH PKG_CONFIG_PATH=$tools/gdal/lib/pkgconfig:$tools/gdal/share/pkgconfig
    export PROJ_DATA=$tools/gdal/share/proj
  fi
  have gdalwarp && have pkg-config && pkg-config 'gdal >= 3.6' 'gdal < 3.13' 'proj >= 9.1'
}

need_gdal() {
  has_gdal || install gdal "libgdal-dev gdal-bin pkg-config build-essential" "gdal pkg-config" "$conda_gdal"
  # The distribution's may be too old.
  has_gdal || { GEOWARRANT_USE_CONDA=1 install gdal "" "" "$conda_gdal" && has_gdal; } || die "GDAL 3.6 to 3.12 and PROJ 9.1 or later are needed"
}
conda_gdal="libgdal-core<3.13 libgdal-jp2openjpeg libgdal-netcdf libgdal-hdf5 pkg-config zlib expat"

need_gdal_scripts() {
  export PATH=$PATH:$tools/gdal-scripts/bin
  have gdal_calc.py || install gdal-scripts python3-gdal gdal gdal
}

need_wasm() {
  have cargo || die "Rust 1.95 or later is needed; get it from https://rustup.rs"
  if [ -z "${GEOWARRANT_USE_CONDA:-}" ] && [ ! -d "$tools/rust" ]; then
    [ -d "$(rustc --print sysroot)/lib/rustlib/wasm32-wasip2" ] && return
    say "adding the wasm32-wasip2 target with rustup"
    perl -e 'alarm 180; exec @ARGV or exit 1' rustup target add wasm32-wasip2 && return
  fi
  # The second route: plain modules from another toolchain, which the build wraps into components.
  [ -d "$tools/rust" ] || conda_install rust "rust=1.96" "rust-std-wasm32-unknown-unknown=1.96"
  export GEOWARRANT_WASM_TARGET=wasm32-unknown-unknown GEOWARRANT_WASM_RUSTC=$tools/rust/bin/rustc
}

need_python() { # folder, requirements file
  cmp -s "$2" "$tools/$1/installed" && return
  python3 -c 'import ensurepip' 2>/dev/null || install python python3-venv python python
  say "installing $2 into $tools/$1"
  PATH=$tools/python/bin:$PATH python3 -m venv --clear "$tools/$1"
  "$tools/$1/bin/pip" install --quiet --requirement "$2"
  cp "$2" "$tools/$1/installed"
}

need_packages() { # folder to install into, folder of package.json
  cmp -s "$2/package-lock.json" "$tools/$1/installed" && return
  say "installing $2/package.json into $tools/$1"
  mkdir -p "$tools/$1" && cp "$2"/package{,-lock}.json "$tools/$1"
  (cd "$tools/$1" && npm ci --silent --ignore-scripts --no-audit --no-fund --no-update-notifier && cp package-lock.json installed)
}

need_node() {
  export PATH=$tools/node/bin:$PATH
  # The conformance suite does not start on Node 20.
  node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null || conda_install node "nodejs>=22"
  need_packages npm tests/client
}

need_leaflet() {
  export PATH=$tools/node/bin:$PATH
  have npm || install node npm node nodejs
  need_packages leaflet plugins/tools/render/web
  export GEOWARRANT_LEAFLET=$tools/leaflet/node_modules/leaflet
}

need_chromium() {
  [ -n "${GEOWARRANT_CHROMIUM:-}" ] && return
  export PATH=$PATH:/Applications/Chromium.app/Contents/MacOS
  have chromium || have Chromium || install chromium chromium chromium chromium
  GEOWARRANT_CHROMIUM=$(command -v chromium || command -v Chromium) && export GEOWARRANT_CHROMIUM
}

need_perf() {
  export PATH=$PATH:$tools/perf/bin
  have perf || install perf linux-perf "" linux-perf
}

need_sources() { need_gdal; need_wasm; need_leaflet; }

need_temporal() {
  export PATH=$PATH:$tools/temporal/bin
  have temporal || conda_install temporal temporalio-cli
}

build() { need_sources; cargo build --release --locked ${GEOWARRANT_CLUSTER:+--features temporal}; }

run_tests() {
  need_node; need_sources; need_python venv tests/requirements.txt; need_chromium
  export PATH=$PATH:$tools/procps/bin
  have pgrep || install procps procps proctools procps-ng
  export PATH=$PATH:$tools/minio/bin
  have minio || conda_install minio minio-server
  [ -z "${GEOWARRANT_CLUSTER:-}" ] || need_temporal
  # The tests on real files are reported as ignored unless there is a folder of them.
  cargo test --workspace --locked --no-fail-fast ${GEOWARRANT_CLUSTER:+--features geowarrant/temporal} \
    -- ${GEOWARRANT_TEST_DATA:+--include-ignored} "$@"
}

lint() {
  need_node; need_sources; need_python venv tests/requirements.txt
  export PATH=$PATH:$tools/shellcheck/bin
  have shellcheck || install shellcheck shellcheck shellcheck shellcheck
  { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1 || rustup component add rustfmt clippy
  cargo fmt --all --check
  cargo clippy --workspace --all-targets --locked -- -D warnings
  cargo clippy --workspace --all-targets --locked --features geowarrant/temporal,geowarrant/fuzz -- -D warnings
  PATH=${GEOWARRANT_WASM_RUSTC:+$tools/rust/bin:}$PATH cargo clippy --workspace --exclude geowarrant --locked \
    --target "${GEOWARRANT_WASM_TARGET:-wasm32-wasip2}" --target-dir target/plugins -- -D warnings
  shellcheck x .ci/run packaging/*.sh
  "$tools/npm/node_modules/.bin/biome" ci --colors=off
  "$tools/npm/node_modules/.bin/tsc" --noEmit --allowJs --checkJs --strict --target es2023 --lib es2023,dom --moduleDetection legacy \
    --typeRoots "$tools/npm/node_modules/@types" --types leaflet plugins/tools/render/web/*.{js,ts}
  "$tools/venv/bin/ruff" check --quiet .
  "$tools/venv/bin/ruff" format --quiet --check .
  rm -rf "$tools/bindings"
  "$tools/venv/bin/componentize-py" -d wit -d sdk/examples/gaps/world.wit -w example:gaps/gaps bindings "$tools/bindings"
  MYPYPATH=$tools/bindings "$tools/venv/bin/mypy" --strict --follow-imports=silent fixtures packaging sdk/examples/gaps plugins/tools/provenance/src/python
}

fuzz() { # seconds for each parser, parsers...
  need_gdal
  export PATH=$PATH:$tools/fuzz/bin
  have cargo-fuzz || cargo install --locked --root "$tools/fuzz" cargo-fuzz
  local folder=$PWD/target/fuzz fuzzer parser parsers=("${@:2}")
  # Sanitizers need a nightly compiler, and these parsers have no unsafe code.
  (cd tests/fuzz && cargo fuzz build --fuzz-dir ../../host --dev --sanitizer none --codegen-units 16 --features fuzz --target-dir "$folder" fuzz)
  fuzzer=$folder/$(rustc --print host-tuple)/debug/fuzz
  [ $# -gt 1 ] || read -ra parsers <<<"$("$fuzzer" | xargs)"
  for parser in "${parsers[@]}"; do
    mkdir -p "$folder"/{corpus/"$parser",tmp} "tests/fuzz/found/$parser"
    TMPDIR=$folder/tmp GEOWARRANT_FUZZ=$parser "$fuzzer" -max_total_time="${1:-60}" -timeout=10 \
      -artifact_prefix="tests/fuzz/found/$parser/" "$folder/corpus/$parser" 2>"$folder/$parser.log" || { tail -n 30 "$folder/$parser.log"; exit 1; }
    say "$parser: $(tail -n 1 "$folder/$parser.log")"
  done
  rm -r "$folder/tmp"
}

trials() { # sweep, limits, soak or gate; then its arguments
  local trial names=(gate sweep limits soak)
  build; need_python venv tests/requirements.txt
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
  need_sources
  python3 fixtures/generate.py
  GEOWARRANT_BLESS=1 cargo test --workspace --exclude geowarrant --lib --quiet manifest_is_current
  GEOWARRANT_BLESS=1 cargo test --workspace --quiet --test e2e the_tool_list_equals_its_snapshots
  cargo run --quiet -- --config /dev/null --geocoder places.gpkg tools --markdown >docs/tools.md
  local scratch && scratch=$(mktemp -d)
  cargo run --quiet -- --config /dev/null --workspace "$scratch" call render --args "$(cat fixtures/picture.json)" >/dev/null
  mv "$scratch/valley.png" docs && rm -r "$scratch"
}

# Temporal's SDK takes minutes to build, so it is left out unless it is asked for.
[ "${2:-}" != cluster ] || export GEOWARRANT_CLUSTER=1

case ${1:-} in
  build) build; say "built target/release/geowarrant" ;;
  demo) build; target/release/geowarrant demo ;;
  test) run_tests "${@:2}" ;;
  package) build; packaging/build.sh ;;
  fuzz) fuzz "${@:2}" ;;
  trials) trials "${@:2}" ;;
  lint) lint ;;
  generate) generate ;;
  bench) build; [ -z "${GEOWARRANT_CLUSTER:-}" ] || need_temporal
    [[ " $* " != *" --profile "* ]] || need_perf
    need_gdal_scripts; need_python peer tests/bench/requirements.txt; "$tools/peer/bin/python" tests/bench/run.py "${@:2}" ;;
  *) die "usage: ./x demo | build [cluster] | package | test [FILTER | cluster] | lint | generate | bench [NAME] | trials [NAME] | fuzz [SECONDS [PARSER]]" ;;
esac
