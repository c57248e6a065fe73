#!/usr/bin/env bash
# Runs scripts/setup.sh on made-up machines, whose package managers only write down how they were called.
# Usage: setup_test.sh CASE
set -euo pipefail
setup=$(dirname "$(realpath "$0")")/../../scripts/setup.sh

folder=$(realpath "$(mktemp -d)")
trap 'cat "$folder"/{calls,output}; rm -rf "$folder"' EXIT
cd "$folder"
mkdir bin home
touch calls output
for program in bash basename cat chmod dirname env find grep ln mkdir nproc realpath rm touch; do
  ln -s "$(type -P "$program")" bin
done

mock() {
  printf '#!%s\necho "%s $*" >>"%s/calls"\n%s\n' "$BASH" "$1" "$folder" "${2:-}" >"bin/$1"
  chmod +x "bin/$1"
}

# A bare machine, whose user has no root. Each case adds to it.
root=false toolkit=false
mock apt-get
mock apt-cache 'exit 100'
mock dpkg-query 'exit 1'
mock id 'echo users'
# shellcheck disable=SC2016
mock cmake 'touch build/build.ninja; for word; do [[ $word != -DAUTOTUNE_CONDA_PREFIX=* ]] ||
  echo "AUTOTUNE_CONDA_PREFIX:PATH=${word#*=}"; done >build/CMakeCache.txt'
mkdir build
# shellcheck disable=SC2016
with_conda() { mock "$1" 'touch "$HOME/litter"; mkdir -p "$5/bin"; [[ $* != *cuda-nvcc* ]] || ln -s "$0" "$5/bin/nvcc"'; }
with_clang_on_offer() { mock apt-cache; }
with_everything_installed() { mock dpkg-query 'echo installed'; }
with_sudo_password() {
  mock sudo
  mock id 'echo users sudo'
}

# Arguments are variables for its environment.
set_up() {
  env -i PATH="$folder/bin" HOME="$folder/home" AUTOTUNE_BUILD_DIR="$folder/build" "$@" bash -euo pipefail -c "
    source '$setup'
    has_root() { $root; }
    as_root() { echo \"as_root \$*\" >>calls; }
    find_nvcc() { $toolkit && echo /cuda/bin/nvcc; }
    set_up
    ${and_then:-}" &>output
}

called() { grep -qE -- "$1" calls; }
never_called() { ! called "$1"; }
refuses() { ! set_up "${@:2}" && grep -qF -- "$1" output; }

test_RootUsesApt() {
  root=true toolkit=true
  with_clang_on_offer
  with_conda micromamba
  set_up
  called 'as_root .*apt-get install .*libclang-22-dev'
  never_called 'micromamba|CONDA'
}

test_InstalledPackagesNeedNoRoot() {
  toolkit=true
  with_everything_installed
  with_conda micromamba
  set_up
  called 'cmake .*-DAUTOTUNE_NVCC=/cuda/bin/nvcc'
  never_called 'as_root|micromamba'
}

test_RootWithoutClangUsesConda() {
  root=true toolkit=true
  with_conda mamba
  set_up
  called '^mamba create .*clangdev=22'
  called '-DAUTOTUNE_NVCC=/cuda/bin/nvcc'
  never_called 'apt-get install|cuda-nvcc'
}

test_MissingToolkitComesFromCondaForge() {
  with_conda conda
  set_up
  called "^conda create .*--prefix $folder/build/conda/env --override-channels --channel conda-forge .*cuda-nvcc"
  called "-DAUTOTUNE_NVCC=$folder/build/conda/env/bin/nvcc"
  [[ -x build/lib/cuda-autotune/toolkit/bin/nvcc && ! -e home/litter ]]
}

test_CondaIsPreferredToAPasswordPrompt() {
  toolkit=true
  with_clang_on_offer
  with_sudo_password
  with_conda micromamba
  and_then=install_test_packages set_up
  called '^micromamba create'
  never_called as_root
}

test_WithoutCondaSudoMayAsk() {
  toolkit=true
  with_clang_on_offer
  with_sudo_password
  set_up
  called 'as_root .*apt-get install'
}

test_WithoutCondaOrRootItSaysWhatToGet() {
  toolkit=true
  with_clang_on_offer
  mock sudo
  refuses micromamba-installation.html
  never_called '^(as_root|cmake)'
}

test_TheVariableForcesAChoiceThatTheFolderKeeps() {
  root=true toolkit=true
  with_everything_installed
  with_conda micromamba
  set_up AUTOTUNE_PACKAGES=conda
  called '^micromamba create'
  : >calls
  set_up
  [[ ! -s calls ]]
  refuses 'was set up with conda' AUTOTUNE_PACKAGES=apt
}

test_AFailedInstallIsTriedAgain() {
  mock micromamba 'exit 1'
  refuses 'could not install'
  with_conda micromamba
  set_up
  called '^cmake'
}

test_BadSettingsAreNamed() {
  with_conda micromamba
  refuses "must be apt or conda, not 'pip'" AUTOTUNE_PACKAGES=pip
  refuses 'no CUDA 13 toolkit' AUTOTUNE_PACKAGES=apt
  refuses 'without spaces' AUTOTUNE_BUILD_DIR="$folder/a b"
}

test_TestPackagesNeverPromptOrStartDaemons() {
  toolkit=true
  with_sudo_password
  # shellcheck disable=SC2016
  mock dpkg-query '[[ $4 == slurm* ]] || echo installed'
  and_then=install_test_packages set_up
  never_called as_root
  grep -q 'will be skipped.*slurmctld' output
  root=true and_then=install_test_packages set_up
  called 'as_root .*SYSTEMD_OFFLINE=1 apt-get install .*slurmctld slurmd slurm-client$'
}

"$1"
