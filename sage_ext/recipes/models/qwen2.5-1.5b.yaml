# A base model: warm it up first.
actor.model_name_or_path: Qwen/Qwen2.5-1.5B
data.max_len: 8192
rollout.max_new_tokens: 6144
