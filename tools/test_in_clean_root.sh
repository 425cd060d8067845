#!/usr/bin/env bash
# Runs `make demo` and `make test` on the last commit, in a new Debian root that has only git and make,
# so that no dependency can hide on the development machine. Needs root, and debootstrap.
#
#   test_in_clean_root.sh [SUITE]    by default bookworm
set -euo pipefail
cd "$(dirname "$0")/.."

root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

# It reaches packages in the way that this machine does.
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' | grep -v security | sed -n 1p)
debootstrap --variant=minbase --include=git,make,ca-certificates "${1:-bookworm}" "$root" "$mirror"
for file in /etc/hosts /etc/resolv.conf /etc/pip.conf /etc/apt/apt.conf.d \
  /etc/ssl/certs/ca-certificates.crt /usr/local/share/ca-certificates; do
  [[ ! -e $file ]] || cp --recursive --dereference --parents "$file" "$root"
done

git clone --quiet . "$root/ferrule"
# The mounts are those of a namespace of their own, and go with it.
# shellcheck disable=SC2016
unshare --mount bash -euc '
  for folder in dev proc sys; do mount --rbind "/$folder" "$0/$folder"; done
  chroot "$0" env PATH=/usr/sbin:/usr/bin HOME=/root make -C /ferrule demo test' "$root"
