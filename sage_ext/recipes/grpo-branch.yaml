extends: grpo
sage.guide: branch
