extends: grpo
sage.guide: token
