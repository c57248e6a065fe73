# Part of setup.sh: takes the compiler and the libraries from the system's packages.
# shellcheck shell=bash disable=SC2154

apt_build_packages=(clang-22 libclang-22-dev llvm-22-dev lld-22 libclang-rt-22-dev libboost-program-options-dev
  nlohmann-json3-dev libfmt-dev libtomlplusplus-dev libgtest-dev libgmock-dev zlib1g-dev libzstd-dev
  cmake ninja-build ccache git patch diffutils xz-utils)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Without asking for a password.
has_root() {
  ((EUID == 0)) || sudo -n true 2>/dev/null
}

may_sudo_with_password() {
  command -v sudo >/dev/null && [[ " $(id -nG) " == *" sudo "* ]]
}

missing_packages() {
  local package
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || echo "$package"
  done
}

# On a system without apt, whoever installed Clang 22 is trusted to have installed the rest.
apt_has_nothing_to_do() {
  if command -v apt-get >/dev/null; then
    [[ -z $(missing_packages "${apt_build_packages[@]}") ]]
  else
    command -v llvm-config-22 >/dev/null
  fi
}

update_apt() {
  # One unreachable source fails the update, though the others may have all that is needed.
  [[ -n ${apt_is_updated:-} ]] || as_root apt-get update -qq >&2 || true
  apt_is_updated=yes
}

apt_offers_clang() {
  command -v apt-get >/dev/null || return 1
  apt-cache show libclang-22-dev &>/dev/null || { has_root && update_apt && apt-cache show libclang-22-dev &>/dev/null; }
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    command -v clang++-22 >/dev/null && return
    die "this system has no apt. Set AUTOTUNE_PACKAGES=conda, or install its equivalents of these Debian packages: $*"
  fi

  local missing
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} > 0)) || return 0

  has_root || command -v sudo >/dev/null || die "ask an administrator to run: apt-get install ${missing[*]}"
  echo "Installing with apt, as root: ${missing[*]}"
  update_apt
  # SYSTEMD_OFFLINE keeps the packages from starting their daemons.
  as_root env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null ||
    die "apt could not install ${missing[*]}. If this release has no Clang 22, set AUTOTUNE_PACKAGES=conda."
}

# A browser for report.html, and Slurm. conda-forge has neither, and their tests skip where they are missing.
install_test_packages() {
  [[ $packages == apt ]] && command -v apt-get >/dev/null || return 0
  local missing package
  mapfile -t missing < <(missing_packages chromium slurmctld slurmd slurm-client munge)
  ((${#missing[@]} > 0)) || return 0
  if [[ ${AUTOTUNE_PACKAGES:-} != apt ]] && ! has_root; then
    echo "Some tests will be skipped. They need: apt-get install ${missing[*]}"
    return
  fi

  install_packages "${missing[@]}"
  # The tests start daemons of their own, so the system's are not to start at the next boot either.
  for package in "${missing[@]}"; do
    [[ ! -f /etc/init.d/$package ]] || as_root update-rc.d "$package" disable
  done
}
