"""Makes the base model of a toy task: 2 layers of width 64, taught by imitation of correct answers."""

import random
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from tqdm import trange
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from sage_ext.study.toy import Example, ToyTask

BATCH, LEARNING_RATE = 128, 3e-3
PAD, EOS = 0, 1


def pretrain(task: ToyTask, folder: Path, seed: int = 0) -> None:
    vocabulary = {word: number for number, word in enumerate(["<pad>", "<eos>", "<unk>", *task.words])}
    torch.manual_seed(seed)
    model = LlamaForCausalLM(_config(len(vocabulary)))
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, task.pretraining_steps, pct_start=0.1)
    rng = random.Random(seed)
    for _ in trange(task.pretraining_steps, desc="pre-training", unit="step", disable=None):
        tokens, labels = _batch([task.example(rng) for _ in range(BATCH)], vocabulary)
        model(tokens, labels=labels, use_cache=False).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    model.save_pretrained(folder)
    _tokenizer(vocabulary).save_pretrained(folder)


def _config(vocabulary_size: int) -> LlamaConfig:
    return LlamaConfig(
        vocab_size=vocabulary_size,
        hidden_size=64,
        intermediate_size=192,
        num_hidden_layers=2,
        num_attention_heads=4,
        max_position_embeddings=64,
        bos_token_id=None,
        eos_token_id=EOS,
        pad_token_id=PAD,
    )


def _tokenizer(vocabulary: dict[str, int]) -> PreTrainedTokenizerFast:
    words = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", eos_token="<eos>", unk_token="<unk>")


def _batch(examples: list[Example], vocabulary: dict[str, int]) -> tuple[torch.Tensor, torch.Tensor]:
    """Tokens padded on the right, and labels for the answers alone."""
    rows = [[vocabulary[word] for word in f"{problem} {answer} <eos>".split()] for problem, answer in examples]
    length = max(map(len, rows))
    tokens = torch.tensor([row + [PAD] * (length - len(row)) for row in rows])
    in_prompt = torch.arange(length) < torch.tensor([[len(problem.split())] for problem, _ in examples])
    return tokens, tokens.masked_fill(in_prompt | (tokens == PAD), -100)
