#!/usr/bin/env bash
# Installs the Debian 12 packages of the given groups, unless they are installed already.
# Usage: install-deps.sh GROUP...
#
# No group holds the compiler or CMake, because Debian 12 has neither GCC 16 nor CMake 4.4.
# install-toolchain.sh installs those two, and the group `toolchain` holds what it needs to do so.
set -euo pipefail

declare -A groups=(
  [build]="binutils libc6-dev make ninja-build pkg-config libboost1.81-dev libgrpc++-dev
           protobuf-compiler protobuf-compiler-grpc libprotobuf-dev libhwy-dev libisal-dev
           zlib1g-dev libssl-dev libyaml-cpp-dev libre2-dev libcli11-dev libsqlite3-dev
           prometheus-cpp-dev libcivetweb-dev libcurl4-openssl-dev libgtest-dev libgmock-dev"
  [toolchain]="ca-certificates"
  [test]="openssl bsdutils"
  [lint]="clang-format-22 clang-tidy-22 git"
  [sanitizers]="clang-22 libclang-rt-22-dev llvm-22 python3"
  [python]="python3-venv ca-certificates libgomp1 time"
  [package]="dpkg-dev file"
  [bare-root]="debootstrap git"
)

missing=()
for group in "$@"; do
  for package in ${groups[$group]}; do
    status=$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null || true)
    [[ $status == installed ]] || missing+=("$package")
  done
done
((${#missing[@]})) || exit 0

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian. Install your system's versions of: ${missing[*]}" >&2
  echo "Then run make with INSTALL_DEPS=true to skip this step." >&2
  exit 1
fi
sudo=()
((EUID == 0)) || sudo=(sudo)
echo "Installing ${missing[*]}"
"${sudo[@]}" apt-get update -qq
"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}"
