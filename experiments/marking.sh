#!/usr/bin/env bash
# How much a person's marks improve the scores of the other essays. See --help.
source "$(dirname -- "$(readlink -f -- "$0")")/launch.bash"
launch marking "$@"
