# Sourced by the scripts beside it: installs what is missing, configures and builds.
# shellcheck shell=bash

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
build=${AUTOTUNE_BUILD_DIR:-$root/build}
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

die() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    command -v clang++-22 >/dev/null && return
    die "this system has no apt. Install its equivalents of these Debian packages and try again: $*"
  fi

  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  ((EUID == 0)) || command -v sudo >/dev/null || die "ask an administrator to run: apt-get install ${missing[*]}"
  echo "Installing ${missing[*]}"
  # One unreachable source fails the update, though the others may have all that is needed.
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null ||
    die "apt could not install ${missing[*]}. If this release has no Clang 22, add LLVM's own apt repository."
}

# AUTOTUNE_WERROR=ON or OFF in the environment sets that CMake option, which the build folder then remembers.
set_up() {
  command -v nvcc >/dev/null || [[ -x ${CUDA_HOME:-}/bin/nvcc || -x /usr/local/cuda/bin/nvcc ]] ||
    die "the CUDA toolkit was not found. Install CUDA 13, then put nvcc on PATH or set CUDA_HOME. No GPU is needed."
  install_packages clang-22 libclang-22-dev llvm-22-dev lld-22 libclang-rt-22-dev libboost-program-options-dev \
    nlohmann-json3-dev libfmt-dev libtomlplusplus-dev libgtest-dev libgmock-dev zlib1g-dev libzstd-dev \
    cmake ninja-build ccache git patch diffutils xz-utils
  if [[ -n ${AUTOTUNE_WERROR:-} || ! -f $build/build.ninja ]]; then
    CC=clang-22 CXX=clang++-22 cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING \
      ${AUTOTUNE_WERROR:+"-DAUTOTUNE_WERROR=$AUTOTUNE_WERROR"}
  fi
}

# report.html is tested in a browser, which building does not need.
install_test_packages() {
  install_packages chromium
}

build_targets() {
  cmake --build "$build" --parallel "$jobs" --target "$@"
}
