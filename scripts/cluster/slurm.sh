#!/usr/bin/env bash
# [NODES=2] [GPUS=8] [RAY_PORT=6379] slurm.sh OUT [--dry-run] [sage-train's flags]
# Queues a job that starts Ray on its nodes and trains. sbatch reads SBATCH_PARTITION, SBATCH_TIMELIMIT and the like.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

finished "$out" && exit
nodes=${NODES:-2}
if [[ -z ${SAGE_IN_JOB:-} ]]; then
  export SAGE_IN_JOB=1
  job=("$(realpath "$0")" "$out" "${flags[@]}")
  # Jobs of one name run one at a time, so a second submission resumes the first and never runs beside it.
  run sbatch --nodes "$nodes" --gpus-per-node "$gpus" --exclusive --mem 0 --export ALL \
    --job-name "sage:$out" --dependency singleton --wrap "${job[*]@Q}"
  [[ ${DRY_RUN:-} ]] || exit 0
fi

# The job runs on the first of its nodes. Slurm ends Ray with it.
head=${SLURMD_NODENAME:-FIRST_NODE} port=${RAY_PORT:-6379}
export RAY_ADDRESS=$head:$port
ray_start=(python -m eval_harness.ray_cli start --num-gpus "$gpus")
run "${ray_start[@]}" --head --port "$port" --include-dashboard false
if ((nodes > 1)); then
  run srun --nodes $((nodes - 1)) --ntasks-per-node 1 --exclude "$head" --kill-on-bad-exit \
    "${ray_start[@]}" --address "$RAY_ADDRESS" --block &
fi
training_command "$nodes"
run "${train[@]}" & # it waits for the other nodes to join
wait -n             # a lost node ends the job too
