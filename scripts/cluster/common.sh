# shellcheck shell=bash
# Sourced by each script here. Reads `OUT [--dry-run] [FLAG...]` into $out and $flags.
set -euo pipefail
export RAY_USAGE_STATS_ENABLED=0 VLLM_NO_USAGE_STATS=1

fail() {
  echo "error: $*" >&2
  exit 2
}

# Prints a command, and runs it unless this is a dry run.
run() {
  echo "+ ${*@Q}"
  [[ ${DRY_RUN:-} ]] || "$@"
}

# The tokenizer is the last part of a model to be saved.
finished() {
  [[ -e $1/tokenizer_config.json ]] && echo "$1 is finished"
}

# Sets $train to the command for $1 nodes. vLLM sleeps during training on the same GPUs, and a stopped run resumes.
training_command() {
  train=(sage-train --train.colocate_all --actor.gradient_checkpointing_enable)
  for role in actor ref critic reward; do
    train+=("--$role.num_nodes" "$1" "--$role.num_gpus_per_node" "$gpus")
  done
  train+=(
    --vllm.num_engines $(($1 * gpus)) --vllm.enable_sleep --vllm.gpu_memory_utilization 0.5
    --ckpt.output_dir "$out" --ckpt.path "$out/checkpoints" --ckpt.save_steps 50 --ckpt.max_num 2 --ckpt.load_enable
    "${flags[@]}"
  )
}

[[ ${1:--} != -* ]] || fail "usage: $0 OUT [--dry-run] [sage-train's flags]. See docs/cluster.md."
out=$(realpath --canonicalize-missing --no-symlinks "$1")
gpus=${GPUS:-8}
flags=()
for word in "${@:2}"; do
  if [[ $word == --dry-run ]]; then export DRY_RUN=1; else flags+=("$word"); fi
done
