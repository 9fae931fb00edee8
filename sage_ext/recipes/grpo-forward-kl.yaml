extends: grpo
sage.kl_term: forward
