#!/usr/bin/env bash
# A search over the paper's grid, for each fold on its own dev essays. See --help.
source "$(dirname -- "$(readlink -f -- "$0")")/launch.bash"
launch search "$@"
