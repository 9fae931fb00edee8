#!/usr/bin/env bash
# [MODEL=RECIPE] [METHODS="a b"] [SEEDS="0 1 2"] [GPUS=8] paper.sh OUT [--dry-run] [sage-train's flags]
# The paper's experiments for one model, on one node: warm-up, methods x seeds, evaluation and reports.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

model=${MODEL:-qwen2.5-math-7b}
read -ra methods <<<"${METHODS:-grpo grpo-no-kl grpo-forward-kl grpo-branch grpo-token grpo-random \
  ppo ppo-branch bnpo bnpo-branch dapo dapo-branch}"
read -ra seeds <<<"${SEEDS:-0 1 2}"
read -ra suites <<<"${TASKS:-paper kk}"
[[ $model == r1-* ]] && warmup=${WARMUP:-no} n=${N:-64} || warmup=${WARMUP:-yes} n=${N:-256}
problems=${PROBLEMS:-$out/dapo-math-17k.parquet}

from_recipe() {
  python -c 'import sys; from sage_ext.recipes import load; print(load(sys.argv[1])[sys.argv[2]])' "$model" "$1"
}
start=$(from_recipe actor.model_name_or_path)
context=$(from_recipe data.max_len)

# Finished work is skipped, so all of it must have been made with these settings.
settings="$model $start $context $warmup ${SOLUTIONS:-} ${PROBLEMS:-} ${flags[*]}"
[[ ! -e $out/settings || $(<"$out/settings") == "$settings" ]] ||
  fail "$out was begun with other settings, listed in $out/settings. Choose another folder."
[[ ${DRY_RUN:-} ]] || { mkdir -p "$out" && echo "$settings" >"$out/settings"; }

if [[ -z ${PROBLEMS:-} && ! -e $problems ]]; then
  run python -c 'import sys, datasets; datasets.load_dataset(*sys.argv[1:3], split="train").to_parquet(sys.argv[3])' \
    open-r1/DAPO-Math-17k-Processed en "$problems.part"
  run mv "$problems.part" "$problems"
fi

if [[ $warmup == yes ]]; then
  start=$out/warmup
  finished "$start" || run deepspeed --hostfile /dev/null --num_gpus "$gpus" --module sage_ext.warmup \
    --recipe sft-warmup --recipe "$model" ${SOLUTIONS:+--data.dataset "$SOLUTIONS"} --ckpt.output_dir "$start"
fi

# sage-eval resumes an unfinished run, and only checks a finished one.
evaluate() {
  for suite in "${suites[@]}"; do
    run sage-eval run --model "$1" --tasks "$suite" -n "$n" --prompt sage --temperature 0.3 --top-p 0.95 \
      --context-length "$context" --workers "$gpus" --out "$out/samples/$suite/$2"
  done
}

evaluate "$start" base
for seed in "${seeds[@]}"; do
  for method in "${methods[@]}"; do
    trained=$out/models/$method-$seed
    "$(dirname "$0")/one_node.sh" "$trained" --recipe "$method" --recipe "$model" \
      --actor.model_name_or_path "$start" --data.prompt_dataset "$problems" --train.seed "$seed" "${flags[@]}"
    run rm -rf "$trained"/checkpoints/{_actor,_critic} # whole copies of the model, of use only for resuming
    evaluate "$trained" "$method-$seed"
  done
done

for suite in "${suites[@]}"; do
  runs=("base=$out/samples/$suite/base")
  for method in "${methods[@]}"; do
    for seed in "${seeds[@]}"; do runs+=("$method=$out/samples/$suite/$method-$seed"); done
  done
  run sage-eval report "${runs[@]}" --html "$out/$suite.html" --figures "$out/figures/$suite"
done
