# What the SAGE paper's experiments share: 500 rollouts of 2 prompts x 8 samples, each trained as 2 updates.
data.max_samples: 1000
data.max_len: 8192
rollout.max_new_tokens: 6144
rollout.batch_size: 2
rollout.n_samples_per_prompt: 8
rollout.temperature: 1.0
train.batch_size: 8
actor.eps_clip: 0.2
actor.adam.lr: 5e-6
actor.adam.weight_decay: 0.01
actor.lr_scheduler: constant
ds.lora.rank: 8
ds.lora.alpha: 16
ds.lora.target_modules: [q_proj, k_proj, v_proj, o_proj, gate_proj, up_proj, down_proj]
sage.min_p: 0.01
sage.prompt: sage
