#!/usr/bin/env bash
# Trains the built-in scorer on ASAP, and writes it into the package. See --help.
source "$(dirname -- "$(readlink -f -- "$0")")/launch.bash"
launch built_in "$@"
