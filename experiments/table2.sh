#!/usr/bin/env bash
# Table 2: every model on every prompt and fold, beside the paper's figures. See --help.
source "$(dirname -- "$(readlink -f -- "$0")")/launch.bash"
launch table2 "$@"
