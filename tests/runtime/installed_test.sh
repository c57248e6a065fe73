#!/usr/bin/env bash
# Installs the package, and builds one of its examples against it in a folder outside the checkout.
# Usage: installed_test.sh BUILD_FOLDER CUDA_ROOT EXAMPLE PROGRAM KERNEL_FILE
set -euo pipefail
build=$1 example=$3 program=$4 kernel_file=$5
export PATH=$2/bin:$PATH CUDA_VISIBLE_DEVICES=

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
export XDG_CACHE_HOME=$folder/cache

# The package must work wherever it is moved to.
cmake --install "$build" --component Unspecified --prefix "$folder/staged" >/dev/null
mv staged "the package"
cp -r "the package/share/cuda-autotune/examples/$example" source
# GNU ld does not escape that space in a dependency file, so the program would be linked anew each time.
cmake -S source -B build -G Ninja -DCMAKE_PREFIX_PATH="$folder/the package" -DCMAKE_CUDA_ARCHITECTURES=90-real \
  -DCMAKE_LINK_DEPENDS_USE_LINKER=OFF --no-warn-unused-cli --log-level=WARNING
ninja -j1 -C build
grep -q '^//   1 .*(unverified)' build/cuda-autotune/*/include/*/variants.cuh

# With no GPU the program starts, and says what is wrong.
if "build/$program" 2>errors; then exit 1; fi
grep 'CUDA error' errors

ninja -C build -n | grep 'no work to do'
touch "source/$kernel_file"
ninja -C build -n | grep Tuning
