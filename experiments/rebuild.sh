#!/usr/bin/env bash
# Rewrites the tables and plots of the docs from experiments/results/. See --help.
source "$(dirname -- "$(readlink -f -- "$0")")/launch.bash"
launch rebuild "$@"
