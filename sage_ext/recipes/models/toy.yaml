# The 2-layer model of the built-in studies: every weight trains, in one update for each 32 prompts x 8 samples.
ds.lora.rank: 0
data.max_samples: 1920
data.max_len: 32
rollout.max_new_tokens: 16
rollout.batch_size: 32
rollout.micro_batch_size: 256
train.batch_size: 256
train.micro_batch_size: 256
actor.adam.lr: 2e-4
sage.min_p: 0
