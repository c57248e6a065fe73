# Part of setup.sh: takes the compiler, the libraries and, if need be, the CUDA toolkit from conda-forge, into the build
# folder. It needs no root.
# shellcheck shell=bash disable=SC2154

conda_folder=$build/conda
conda_prefix=$conda_folder/env

# GCC gives only its headers. With these and that glibc, the runtime library links wherever GCC 12 does.
conda_build_packages=(clangxx=22 clangdev=22 llvmdev=22 lld=22 compiler-rt=22 gxx_impl_linux-64=12 sysroot_linux-64=2.28
  libboost-devel=1.91 nlohmann_json=3 fmt=9 tomlplusplus=3 gtest=1.17 gmock=1.17 zlib zstd-static
  cmake ninja git patch diffutils xz)
# gxx is nvcc's host compiler. Clang's CUDA headers include one of cuRAND's.
conda_toolkit_packages=(cuda-version=13.1 cuda-nvcc cuda-nvrtc-dev cuda-cupti-dev cuda-sanitizer-api libcurand-dev gxx=12)

# In a shell that is set up for them these are functions, and only the variables say where the programs are.
find_conda() {
  local program
  for program in micromamba "${MAMBA_EXE:-mamba}" mamba "${CONDA_EXE:-conda}" conda; do
    type -P "$program" && return
  done
  return 1
}

create_conda_environment() {
  local conda wanted=("${conda_build_packages[@]}") what="Clang 22 and the libraries"
  find_nvcc >/dev/null || wanted+=("${conda_toolkit_packages[@]}") what="Clang 22, the libraries and the CUDA 13 toolkit"
  conda=$(find_conda) || die "$what can come from conda-forge, which takes micromamba, mamba or conda, and none is on PATH.
Install micromamba, which is one file and needs no root, and run this again:
  https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html
With root, Clang 22 in apt and a CUDA 13 toolkit, AUTOTUNE_PACKAGES=apt does without it."
  [[ $build =~ ^[[:alnum:]/._+@-]+$ ]] ||
    die "conda-forge's compilers do not work in '$build'. Name a folder without spaces or punctuation in AUTOTUNE_BUILD_DIR."

  echo "Installing $what from conda-forge into $conda_folder, with $conda. It takes about 4 GB."
  # CMake remembers what it found in the old environment.
  rm -rf "$conda_prefix" "$conda_folder/installed" "$build/build.ninja" "$build/lib/cuda-autotune/toolkit"
  mkdir -p "$conda_folder"/{home,pkgs} "$build/lib/cuda-autotune"
  # They all write under HOME, so they get another, but keep the user's settings for proxies and mirrors. The driver's
  # version is hidden from them: a login node's need not be that of the GPU nodes.
  local settings=${CONDARC:-${HOME:-}/.condarc}
  [[ ! -f $settings ]] || ln -sf "$(realpath "$settings")" "$conda_folder/home/.condarc"
  env -u XDG_CACHE_HOME HOME="$conda_folder/home" MAMBA_ROOT_PREFIX="$conda_folder" CONDA_PKGS_DIRS="$conda_folder/pkgs" \
    CONDA_OVERRIDE_CUDA= "$conda" create --yes --quiet --prefix "$conda_prefix" --override-channels --channel conda-forge \
    "${wanted[@]}" </dev/null || die "$conda could not install the packages. Run this again to go on from there."
  # The unpacked packages stay, for their licences. The environment's files are links to theirs.
  find "$conda_folder/pkgs" -type f \( -name '*.conda' -o -name '*.tar.bz2' \) -delete

  [[ ! -x $conda_prefix/bin/nvcc ]] || ln -sr "$conda_prefix" "$build/lib/cuda-autotune/toolkit"
  conda_stamp >"$conda_folder/installed"
}

# An environment has its own path in its files, so one that was moved is made anew.
conda_stamp() {
  echo "$conda_prefix ${conda_build_packages[*]} ${conda_toolkit_packages[*]}"
}

set_up_conda() {
  [[ $(cat "$conda_folder/installed" 2>/dev/null) == "$(conda_stamp)" ]] || create_conda_environment
  export PATH=$conda_prefix/bin:$PATH
  # Another environment, or a cluster's module, would bring in its own headers and libraries.
  unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH
}
