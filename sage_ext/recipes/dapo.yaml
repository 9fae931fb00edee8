extends: paper
algo.advantage.estimator: group_norm
actor.eps_clip_low_high: [0.2, 0.28]
actor.loss_agg_mode: token-mean
algo.dynamic_filtering_enable: true
reward.overlong_buffer_len: 1024
algo.kl.init_coef: 0
