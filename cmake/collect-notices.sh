#!/usr/bin/env bash
# Copies into FOLDER/NAME the licence notices of the Debian or conda package that holds FILE.
# Usage: collect-notices.sh FOLDER CONDA_PREFIX_OR_NONE CUDA_HEADER NAME=FILE...
set -euo pipefail
shopt -s nullglob
folder=$1 conda_prefix=$2 cuda_header=$3

from_conda() {
  local record unpacked notices
  record=$(grep -lF "\"${1#"$(realpath "$conda_prefix")"/}\"" "$conda_prefix"/conda-meta/*.json | head -n 1)
  unpacked=$(sed -n 's/^ *"extracted_package_dir": "\(.*\)",\?$/\1/p' "$record")
  notices=("$unpacked"/info/licenses/* "$unpacked"/share/licenses/*/*)
  [[ -n $unpacked ]] && ((${#notices[@]} > 0)) && cp -rL "${notices[@]}" "$2"
}

from_debian() {
  local owner text
  owner=$(dpkg-query --search "$1") && cp -L "/usr/share/doc/${owner%%[:,]*}/copyright" "$2" || return
  # Debian keeps the texts of the usual licences in one place, and only names them.
  for text in /usr/share/common-licenses/*; do
    if grep -qE "$text([^-.[:alnum:]]|\.?\$|\.[^0-9])" "$2/copyright"; then cp -L "$text" "$2"; fi
  done
}

rm -rf "$folder"
mkdir -p "$folder/cuda"
# The toolkit's headers ask that this, their opening comment, go with whatever is built from them.
sed '/\*\//q' "$cuda_header" >"$folder/cuda/NOTICE"

if [[ $conda_prefix == none ]]; then copy=from_debian; else copy=from_conda; fi
for part in "${@:4}"; do
  name=${part%%=*} file=$(realpath "${part#*=}")
  mkdir -p "$folder/$name"
  "$copy" "$file" "$folder/$name" ||
    echo "warning: no licence notice was found for $name ($file). Add it before you pass the package on." >&2
done
touch "$folder.stamp"
