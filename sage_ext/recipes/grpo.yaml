extends: [paper, kl-loss]
algo.advantage.estimator: group_norm
actor.loss_agg_mode: seq-mean-token-mean
sage.kl_average: sequence
