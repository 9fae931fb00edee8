extends: grpo
sage.guide: random
