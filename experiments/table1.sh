#!/usr/bin/env bash
# Table 1: the essays of each prompt, and the agreement of their raters. See --help.
source "$(dirname -- "$(readlink -f -- "$0")")/launch.bash"
launch table1 "$@"
