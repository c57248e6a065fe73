#!/usr/bin/env bash
# One diff for all of the example's kernels must apply and build.
# Usage: whole_program_test.sh TOOL EXAMPLE FOLDER_OF_NVCC
set -euxo pipefail
export PATH=$3:$PATH

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cp -r "$2" "$folder/example"
cd "$folder/example"
export XDG_CACHE_HOME=$folder/cache

cmake -B build -G Ninja -DCMAKE_CUDA_ARCHITECTURES=90
"$1" -p build --all --no-gpu --only merge,pad --budget 600
git apply autotune/all/unmeasured.diff
grep -F 'Transpose_launch(tiles' columns.cu
cmake --build build
