#!/bin/sh
# Make a base image from Debian's packages, for an engine that reaches no registry.
# Needs mmdebstrap. Then: export REPROKIT_BASE_IMAGE=reprokit-base:bookworm
set -eu

archive=$(mktemp --suffix=.tar)
trap 'rm -f "$archive"' EXIT
# The hook keeps this host's name and resolver out of the image.
# shellcheck disable=SC2016
mmdebstrap --quiet --variant=minbase --include=ca-certificates \
    --customize-hook='rm -f "$1/etc/hostname" "$1/etc/resolv.conf"' bookworm "$archive"
docker import "$archive" "${1:-reprokit-base:bookworm}"
