# With a critic, and the KL penalty in the reward.
extends: paper
algo.advantage.estimator: gae
algo.kl.init_coef: 0.05
algo.kl.estimator: k1
critic.lr_scheduler: constant
