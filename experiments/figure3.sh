#!/usr/bin/env bash
# Figure 3: the effect of the relevance width. See --help.
source "$(dirname -- "$(readlink -f -- "$0")")/launch.bash"
launch figure3 "$@"
