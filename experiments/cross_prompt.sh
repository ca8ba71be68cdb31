#!/usr/bin/env bash
# Each of ASAP's prompts as a new one, on nine traits, beside the published figures. See --help.
source "$(dirname -- "$(readlink -f -- "$0")")/launch.bash"
launch cross_prompt "$@"
