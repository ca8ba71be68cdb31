#!/usr/bin/env bash
# Whether SkipFlow beats LSTM (d=300), by the corrected resampled t-test. See --help.
source "$(dirname -- "$(readlink -f -- "$0")")/launch.bash"
launch significance "$@"
