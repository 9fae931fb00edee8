extends: paper
sage.advantage: bnpo
algo.advantage.estimator: dr_grpo
actor.loss_agg_mode: token-mean
algo.kl.init_coef: 0
