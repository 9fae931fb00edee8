extends: grpo
algo.kl.init_coef: 0
