#!/usr/bin/env bash
# Table 4: seconds for an epoch, and parameters. See --help.
source "$(dirname -- "$(readlink -f -- "$0")")/launch.bash"
launch table4 "$@"
