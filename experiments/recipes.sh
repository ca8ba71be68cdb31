#!/usr/bin/env bash
# The same four recipes for every network, and the best for each, on dev essays. See --help.
source "$(dirname -- "$(readlink -f -- "$0")")/launch.bash"
launch recipes "$@"
