"""`vllm_probe.py MODEL WEIGHTS TOKENS OUT`, run where vLLM is: what it computes before and after loading weights."""

import json
import os
import sys
from pathlib import Path

os.environ.update(VLLM_ENABLE_V1_MULTIPROCESSING="0", VLLM_NO_USAGE_STATS="1", VLLM_ALLOW_INSECURE_SERIALIZATION="1")

from safetensors.torch import load_file
from vllm import LLM, SamplingParams, _custom_ops

_custom_ops._supports_onednn = False  # a CPU build would repack its weights and then load no others

model, weights, tokens, out = sys.argv[1:]
prompt = {"prompt_token_ids": json.loads(tokens)}
llm = LLM(model, dtype="float32", enforce_eager=True, enable_prefix_caching=False, gpu_memory_utilization=0.2)


def log_probs():
    [output] = llm.generate([prompt], SamplingParams(max_tokens=1, prompt_logprobs=0))
    return [next(iter(place.values())).logprob for place in output.prompt_logprobs[1:]]


def samples(**set_later):
    """Our executor sets these on parameters that OpenRLHF has made already."""
    params = SamplingParams(max_tokens=6, ignore_eos=True)
    for name, value in set_later.items():
        setattr(params, name, value)
    return [output.outputs[0] for output in llm.generate([prompt] * 8, params)]


seen = {"before": log_probs()}
for item in load_file(weights).items():  # one a call, as OpenRLHF's worker extension loads them
    llm.apply_model(lambda network, item=item: network.load_weights(weights=[item]))
seen["after"] = log_probs()
greedy = samples(min_p=1.0)
seen["distinct with min_p 1"] = len({each.text for each in greedy})
seen["distinct without"] = len({each.text for each in samples()})
seen["stopped"] = samples(min_p=1.0, stop=[greedy[0].text.split()[1]], include_stop_str_in_output=True)[0].finish_reason
Path(out).write_text(json.dumps(seen))
