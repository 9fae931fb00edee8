# A base model: warm it up first. Its context is 4,096 tokens, half of what the paper's settings ask for.
actor.model_name_or_path: Qwen/Qwen2.5-Math-7B
data.max_len: 4096
rollout.max_new_tokens: 3072
