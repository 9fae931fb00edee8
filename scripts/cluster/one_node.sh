#!/usr/bin/env bash
# [GPUS=8] one_node.sh OUT [--dry-run] [sage-train's flags]
# Trains on this machine's GPUs.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

finished "$out" && exit
training_command 1
run "${train[@]}"
