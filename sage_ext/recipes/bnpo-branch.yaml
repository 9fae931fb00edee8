extends: [bnpo, kl-loss]
sage.guide: branch
