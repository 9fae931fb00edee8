# Mode collapse in a few minutes: 60 steps of each method on mini-Countdown.
task: countdown
local: true
flags: {actor.adam.lr: 5e-4}
methods:
  grpo-no-kl: {recipe: [grpo-no-kl, toy]}
  grpo: {recipe: [grpo, toy]}
  grpo-branch: {recipe: [grpo-branch, toy]}
n: 64
k: 16
evaluation: {backend: hf, temperature: 1, top-p: 1, max-tokens: 8, limit: 300}
