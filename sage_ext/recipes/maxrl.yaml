extends: paper
sage.advantage: maxrl
algo.advantage.estimator: dr_grpo
algo.kl.init_coef: 0
