# It reasons already, and needs no warm-up.
actor.model_name_or_path: deepseek-ai/DeepSeek-R1-Distill-Qwen-7B
data.max_len: 8192
rollout.max_new_tokens: 6144
