#!/usr/bin/env bash
# All the traits of each of ASAP's prompts, beside the published figures. See --help.
source "$(dirname -- "$(readlink -f -- "$0")")/launch.bash"
launch traits "$@"
