# Every method against the controls, on mini-Countdown. About half an hour on one core.
task: countdown
local: true
seeds: [1, 2, 3]
flags: {eval.steps: 20, eval.temperature: 1}
methods:
  grpo: {recipe: [grpo, toy], sweep: {algo.kl.init_coef: [0, 0.05, 0.5, 2]}, control: true}
  branch: {recipe: [grpo-branch, toy], flags: {algo.kl.init_coef: 0.5}}
  branch in the reward:
    recipe: [grpo-branch, toy]
    flags: {algo.advantage.estimator: rloo, algo.kl.estimator: k1, algo.kl.use_loss: false, sage.kl_average: false}
  token: {recipe: [grpo-token, toy], flags: {algo.kl.init_coef: 0.5}}
  sps: {recipe: [sps, toy]}
  maxrl: {recipe: [maxrl, toy]}
  entropy bonus: {recipe: [grpo-no-kl, toy], flags: {actor.entropy_coef: 0.2}}
  rare: {recipe: [grpo-rare, toy]}
base_temperatures: [0.25, 0.5, 0.7, 1.5]
n: 32
k: 16
evaluation: {backend: hf, temperature: 1, top-p: 1, max-tokens: 8}
