#!/usr/bin/env bash
# Checks and times training and scoring on a machine with a GPU. See --help.
source "$(dirname -- "$(readlink -f -- "$0")")/launch.bash"
launch gpu.py "$@"
