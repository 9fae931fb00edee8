"""`--local`: OpenRLHF's own Ray actors and DeepSpeed engine on a CPU or one GPU, without vLLM or flash-attn."""
