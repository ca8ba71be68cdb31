#!/usr/bin/env bash
# Table 3: published systems beside ours. See --help.
source "$(dirname -- "$(readlink -f -- "$0")")/launch.bash"
launch table3 "$@"
