# For python -m sage_ext.warmup. The data, epochs and learning rate are the paper's; the adapter is shaped as in RL.
data.dataset: unsloth/OpenMathReasoning-mini
data.dataset_split: cot
data.max_len: 8192
train.max_epochs: 2
train.batch_size: 8
train.micro_batch_size: 1
adam.lr: 2e-4
adam.weight_decay: 0.01
model.gradient_checkpointing_enable: true
ds.lora.rank: 8
ds.lora.alpha: 16
sage.prompt: sage
