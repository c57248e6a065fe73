#!/usr/bin/env bash
# Builds the wheel, and installs it with NVIDIA's into a new environment that sees neither Clang nor a toolkit. It must
# tune a sample, and pass the Python tests.
# Usage: wheel_test.sh SOURCE_FOLDER BUILD_FOLDER
set -euxo pipefail
wheel=$(AUTOTUNE_BUILD_DIR=$2 env -u AUTOTUNE_WERROR "$1/scripts/package" --wheel)
[[ $wheel == *-py3-none-manylinux*_x86_64.whl ]]

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
python3 -m venv env
env/bin/pip install --quiet "$wheel[toolkit]" ninja pytest setuptools

mkdir programs
host_compiler=$(dirname "$(command -v gcc)")
find "$host_compiler/" /usr/bin/ -maxdepth 1 ! -type d ! -name '*clang*' ! -name 'llvm*' ! -name nvcc \
  -exec ln -sf -t programs {} \; 2>/dev/null
export PATH=$folder/env/bin:$folder/programs XDG_CACHE_HOME=$folder/cache
unset CUDA_HOME LD_LIBRARY_PATH

cuda-autotune --version | tee version
grep -F "$folder/env/" version
[[ $(python -m cuda_autotune --version) == "$(<version)" ]]
prefix=$(python -m cuda_autotune --prefix)
[[ -f $prefix/lib/cmake/CudaAutotune/CudaAutotuneConfig.cmake && -f $prefix/lib/libcuda-autotune-runtime.a ]]

cp "$prefix"/share/cuda-autotune/kernels/{transpose.cu,sample.cuh} .
cuda-autotune transpose.cu --entry Transpose --no-gpu --only pad --budget 600
patch -p1 <autotune/Transpose/unmeasured.diff
grep -F 'tile[kTile][kTile + 1]' transpose.cu

# No header counts as missing, though these wheels have no cuRAND. Otherwise the diff would have to allow for graphs.
cp "$prefix/share/cuda-autotune/kernels/scale_planes.cu" .
cuda-autotune scale_planes.cu --entry ScalePlanes --no-gpu --recipe 'merge(x,4)'
grep -F ScalePlanes_launch autotune/ScalePlanes/unmeasured.diff
if grep -F is_recorded autotune/ScalePlanes/unmeasured.diff; then exit 1; fi

python -B -m pytest -q -p no:cacheprovider "$1/tests/python"
