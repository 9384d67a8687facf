#!/usr/bin/env bash
# Installs GCC 16 and CMake 4.4 from conda-forge, for a Debian 12 that lacks them. It needs
# micromamba, and it writes only in FOLDER. To use the tools, put FOLDER/bin first on the PATH.
# Usage: install-toolchain.sh FOLDER
set -euo pipefail

gcc_version=16.2.0
binutils_version=2.46.1
cmake_version=4.4.4

folder=$(realpath -m "${1:?usage: install-toolchain.sh FOLDER}")
if ! command -v micromamba >/dev/null; then
  echo "install-toolchain.sh needs micromamba, which is not on the PATH." >&2
  exit 1
fi

# create NAME PACKAGE... installs the packages in FOLDER/NAME.
create() {
  micromamba create --quiet --yes --override-channels --channel conda-forge \
    --root-prefix "$folder/downloads" --prefix "$folder/$1" "${@:2}"
}

# The programs link Debian's libraries, so they must be built against Debian's C library too.
# --no-deps leaves out the older C library that conda-forge's compiler would otherwise bring.
create gcc --no-deps \
  {gcc_impl,gxx_impl,libgcc-devel,libstdcxx-devel}_linux-64="$gcc_version" \
  {libgcc,libstdcxx}="$gcc_version" {binutils,ld}_impl_linux-64="$binutils_version"
# CMake brings its own OpenSSL, zlib and c-ares, and a build must not take them for Debian's. So it
# gets a folder that the compiler does not search, without the files that CMake's searches look for.
create cmake cmake="$cmake_version"
rm -rf "$folder"/cmake/{include,lib/cmake,lib/pkgconfig} "$folder"/cmake/lib/*.{a,so}
rm -rf "$folder/downloads"

mkdir -p "$folder/bin"
for name in cc c++ gcc g++; do
  printf '#!/usr/bin/env bash\nexec %q --sysroot=/ "$@"\n' \
    "$folder/gcc/bin/x86_64-conda-linux-gnu-$name" >"$folder/bin/$name"
  chmod +x "$folder/bin/$name"
done
ln -sf "$folder"/cmake/bin/{cmake,cpack,ctest} "$folder/bin"
