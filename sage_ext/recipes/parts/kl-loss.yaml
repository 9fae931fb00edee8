# The paper's KL penalty, which a guide needs.
algo.kl.init_coef: 0.05
algo.kl.use_loss: true
algo.kl.estimator: k3
