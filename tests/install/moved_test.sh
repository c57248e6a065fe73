#!/usr/bin/env bash
# Installs the package and moves it. It must need nothing from the build folder, carry its notices, and give a diff.
# Usage: moved_test.sh BUILD_FOLDER FOLDER_OF_NVCC
set -euxo pipefail
build=$1
export PATH=$2:$PATH

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
export XDG_CACHE_HOME=$folder/cache

cmake --install "$build" --component Unspecified --prefix "$folder/staged" >/dev/null
package="$folder/the package"
mv staged "$package"

[[ -z $(find "$package" -type l) ]]
for program in bin/cuda-autotune lib/cuda-autotune/{cuda-autotune-worker,libcuda-autotune-capture.so}; do
  [[ $(readelf --dynamic "$package/$program") != *"$build"* ]]
  # Only glibc may come from outside.
  ldd "$package/$program" >libraries
  if grep '=>' libraries | grep -vF "=> $package/" | grep -vE 'lib(c|m|dl|rt|pthread)\.so|ld-linux'; then exit 1; fi
done

has_notice() { grep -rqi "$2" "$package/share/cuda-autotune/licenses/$1"; }
for part in llvm clang clang-headers; do has_notice "$part" 'TERMS AND CONDITIONS FOR USE'; done
for part in fmt nlohmann-json tomlplusplus; do has_notice "$part" 'Permission is hereby granted'; done
for part in libstdc++ libgcc; do
  has_notice "$part" 'Runtime Library Exception'
  has_notice "$part" 'Version 3, 29 June 2007'
done
has_notice boost 'Boost Software License'
has_notice zlib 'Mark Adler'
has_notice zstd 'Redistribution and use'
has_notice glibc 'Copyright'
has_notice cuda 'U.S. Government End Users'

cp "$package"/share/cuda-autotune/kernels/{transpose.cu,sample.cuh} .
"$package/bin/cuda-autotune" transpose.cu --entry Transpose --no-gpu --only pad --budget 600
patch -p1 <autotune/Transpose/unmeasured.diff
if cmp -s transpose.cu "$package/share/cuda-autotune/kernels/transpose.cu"; then exit 1; fi
