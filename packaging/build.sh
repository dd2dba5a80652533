#!/usr/bin/env bash
# Packs the release binary into target/package: a tarball, and on Debian and its kin a .deb. `./x package` runs it.
set -euo pipefail
cd "$(dirname "$0")/.."
program=target/release/geowarrant
out=$PWD/target/package
version=$("$program" --version | cut -d ' ' -f 2)
name=geowarrant-$version-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')
umask 022

lay_out() { # prefix
  local share=$1/share
  mkdir -p "$1/bin" "$share"/{doc/geowarrant,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
  cp "$program" "$1/bin" && strip "$1/bin/geowarrant"
  cp -R README.md CONTRIBUTING.md LICENSE docs "$share/doc/geowarrant"
  mkdir "$share/doc/geowarrant/packaging" && cp packaging/geowarrant.service "$share/doc/geowarrant/packaging"
  python3 packaging/notices.py >"$share/doc/geowarrant/THIRD-PARTY-LICENSES"
  "$program" completions bash >"$share/bash-completion/completions/geowarrant"
  "$program" completions zsh >"$share/zsh/site-functions/_geowarrant"
  "$program" completions fish >"$share/fish/vendor_completions.d/geowarrant.fish"
}

pack_deb() { # laid-out prefix
  local root=$out/debian/geowarrant architecture depends
  mkdir -p "$root/DEBIAN" && mv "$1" "$root/usr"
  mv "$root"/usr/share/zsh/{site-functions,vendor-completions}
  mv "$root"/usr/share/doc/geowarrant/{LICENSE,copyright}
  echo "Source: geowarrant" >"$out/debian/control"
  architecture=$(dpkg --print-architecture)
  depends=$(cd "$out" && dpkg-shlibdeps -O "$root/usr/bin/geowarrant")
  cat >"$root/DEBIAN/control" <<CONTROL
Package: geowarrant
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-geowarrant} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: ${depends#shlibs:Depends=}
Recommends: ca-certificates
Section: science
Priority: optional
Description: MCP server for GIS work that makes agents justify their methods
 It checks each reason against the data, and attaches it to the output.
CONTROL
  dpkg-deb --root-owner-group --build "$root" "$out/geowarrant_${version}_$architecture.deb" >/dev/null
}

rm -rf "$out"
lay_out "$out/$name"
tar -C "$out" -czf "$out/$name.tar.gz" "$name"
if [ -d target/tools/gdal ] || ! command -v dpkg-shlibdeps >/dev/null; then
  echo "x: made no .deb, which needs dpkg-dev and the distribution's own GDAL" >&2
else
  pack_deb "$out/$name"
fi
rm -rf "${out:?}/$name" "$out/debian"
ls "$out"/*
