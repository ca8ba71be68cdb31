#!/usr/bin/env bash
# Figure 2: the effect of the number of tensor slices. See --help.
source "$(dirname -- "$(readlink -f -- "$0")")/launch.bash"
launch figure2 "$@"
