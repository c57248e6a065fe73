# Sourced by the scripts beside it: installs what is missing, configures and builds.
# shellcheck shell=bash

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
build=$(realpath -m "${AUTOTUNE_BUILD_DIR:-$root/build}")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

die() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

# shellcheck source=scripts/setup-apt.sh
source "$root/scripts/setup-apt.sh"
# shellcheck source=scripts/setup-conda.sh
source "$root/scripts/setup-conda.sh"

# Prints the nvcc of the machine's CUDA 13 toolkit, if it has one with a host compiler and all the parts that are needed.
find_nvcc() {
  local nvcc
  for nvcc in "$(command -v nvcc)" "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc" /usr/local/cuda/bin/nvcc; do
    [[ -x $nvcc && $("$nvcc" --version) == *"release 13."* ]] || continue
    "$nvcc" -E -x c++ -I "$(dirname "$nvcc")/../extras/CUPTI/include" -include nvrtc.h,cupti.h,curand.h /dev/null \
      &>/dev/null && echo "$nvcc" && return
  done
  return 1
}

# Prints apt or conda, for a build folder that is new.
choose_packages() {
  if ! find_nvcc >/dev/null; then
    echo conda
  elif apt_has_nothing_to_do || { has_root && apt_offers_clang; }; then
    echo apt
  elif ! find_conda >/dev/null && may_sudo_with_password && apt_offers_clang; then
    echo apt
  else
    echo conda
  fi
}

# Sets `packages` to where the compiler and the libraries come from, apt or conda. A build folder stays with its first
# choice, which AUTOTUNE_PACKAGES in the environment forces.
settle_packages() {
  local forced=${AUTOTUNE_PACKAGES:-}
  [[ $forced =~ ^(apt|conda|)$ ]] || die "AUTOTUNE_PACKAGES must be apt or conda, not '$forced'"
  if [[ ! -f $build/build.ninja ]]; then
    packages=${forced:-$(choose_packages)}
    return
  fi
  if grep -q '^AUTOTUNE_CONDA_PREFIX:PATH=.' "$build/CMakeCache.txt"; then packages=conda; else packages=apt; fi
  [[ ${forced:-$packages} == "$packages" ]] ||
    die "$build was set up with $packages. To use $forced, delete it or name another folder in AUTOTUNE_BUILD_DIR."
}

configure() {
  CC=clang-22 CXX=clang++-22 cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING \
    ${AUTOTUNE_WERROR:+"-DAUTOTUNE_WERROR=$AUTOTUNE_WERROR"} "$@"
}

# AUTOTUNE_WERROR=ON or OFF in the environment sets that CMake option, which the build folder then remembers.
set_up() {
  local nvcc options=()
  settle_packages
  if [[ $packages == conda ]]; then
    set_up_conda
    options=(-DAUTOTUNE_CONDA_PREFIX="$conda_prefix" -DCMAKE_PREFIX_PATH="$conda_prefix" -DCCACHE=OFF)
  else
    [[ -f $build/build.ninja ]] || find_nvcc >/dev/null ||
      die "no CUDA 13 toolkit with NVRTC, CUPTI, cuRAND and a host compiler was found. Put its nvcc on PATH or set" \
        "CUDA_HOME, or unset AUTOTUNE_PACKAGES to get one from conda-forge. No GPU is needed."
    install_packages "${apt_build_packages[@]}"
  fi

  if [[ ! -f $build/build.ninja ]]; then
    if [[ $packages == conda && -x $conda_prefix/bin/nvcc ]]; then nvcc=$conda_prefix/bin/nvcc; else nvcc=$(find_nvcc); fi
    configure --fresh -DAUTOTUNE_NVCC="$nvcc" "${options[@]}"
  elif [[ -n ${AUTOTUNE_WERROR:-} ]]; then
    configure
  fi
}

build_targets() {
  cmake --build "$build" --parallel "$jobs" --target "$@"
}

# Takes the folder of a virtual environment, and what pip is to have there. It is made anew when that list changes.
python_tools() {
  [[ -f $1/wanted && $(<"$1/wanted") == "${*:2}" ]] && return
  [[ $packages == conda ]] || install_packages python3-venv
  python3 -m venv --clear "$1" && "$1/bin/pip" install --quiet "${@:2}" && echo "${*:2}" >"$1/wanted"
}
