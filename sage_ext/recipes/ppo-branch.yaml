extends: ppo
sage.guide: branch
