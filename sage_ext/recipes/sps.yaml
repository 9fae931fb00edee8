extends: grpo
sage.sps.trigger: schedule
