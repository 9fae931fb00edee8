extends: [dapo, kl-loss]
sage.guide: branch
