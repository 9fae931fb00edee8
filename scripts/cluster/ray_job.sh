#!/usr/bin/env bash
# RAY_ADDRESS=http://HEAD:8265 [NODES=1] [GPUS=8] ray_job.sh OUT [--dry-run] [sage-train's flags]
# Trains on a running Ray cluster. Its nodes have sage-rlvr installed, and see each file at the path given here.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

finished "$out" && exit
[[ ${RAY_ADDRESS:-} ]] || fail "set RAY_ADDRESS to the cluster's dashboard, such as http://127.0.0.1:8265."
training_command "${NODES:-1}"
for word in "${train[@]}"; do
  # Ray hands the command to a shell, having quoted nothing but spaces.
  [[ $word =~ ^[[:alnum:]\ _./:=,@+%-]*$ ]] || fail "the job's shell would misread $word. Rename it, or put it in a recipe."
done
run ray job submit --address "$RAY_ADDRESS" --runtime-env-json '{"env_vars": {"VLLM_NO_USAGE_STATS": "1"}}' \
  -- "${train[@]}"
