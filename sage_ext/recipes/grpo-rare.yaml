# Not in the paper. The guide acts through the KL term, so it needs a larger beta.
extends: grpo
sage.guide: rare
algo.kl.init_coef: 0.5
