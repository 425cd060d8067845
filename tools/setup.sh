#!/usr/bin/env bash
# Installs what the Makefile's targets need, and says so. Does nothing when nothing is missing.
#
#   setup.sh debian GROUP...      those groups of requirements/debian.txt
#   setup.sh python SET FOLDER    requirements/SET.txt, into the virtual environment FOLDER
set -euo pipefail

requirements="$(dirname "$0")/../requirements"

say() {
  echo "setup: $*" >&2
}

listed_packages() {
  local group
  for group in "$@"; do
    awk -v group="$group" '$1 == group { print $2 }' "$requirements/debian.txt"
  done
}

install_debian() {
  if ! command -v apt-get >/dev/null; then
    say "there is no apt-get here, so the equivalents of requirements/debian.txt must be present"
    return
  fi

  local package missing=() as_root=()
  for package in $(listed_packages "$@"); do
    if [[ $(dpkg-query -W -f='${Status}' "$package" 2>/dev/null) != *"ok installed"* ]]; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} == 0)); then
    return
  fi

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      say "packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}"
      exit 1
    fi
    as_root=(sudo)
  fi
  say "installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  # A machine that has just started is often still updating itself, so wait for its lock.
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
    apt-get -qq -o Dpkg::Use-Pty=0 -o DPkg::Lock::Timeout=300)
  "${apt[@]}" update || say "some package lists could not be updated; trying with the others"
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
}

install_python() {
  local set=$1 folder=$2
  local stamp="$folder/ferrule-$set.stamp" wanted
  wanted=$(cat "$requirements/dev.txt" "$requirements/$set.txt" | sha256sum)
  if [[ -x $folder/bin/python && -f $stamp && $(<"$stamp") == "$wanted" ]]; then
    return
  fi

  if ! "$folder/bin/python" -m pip --version &>/dev/null; then
    say "making a virtual environment in $folder"
    "${PYTHON:-python3}" -m venv "$folder"
  fi
  say "installing the Python packages of requirements/$set.txt into $folder"
  "$folder/bin/python" -m pip install --quiet --disable-pip-version-check \
    --requirement "$requirements/$set.txt"
  echo "$wanted" >"$stamp"
}

case "${1:-}/$#" in
  debian/*) install_debian "${@:2}" ;;
  python/3) install_python "$2" "$3" ;;
  *)
    say "usage: setup.sh debian GROUP... | setup.sh python SET FOLDER"
    exit 2
    ;;
esac
