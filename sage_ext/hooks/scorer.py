"""The forward pass of the actor and the reference: log-probs and entropy of the response tokens."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from unittest import mock

import torch
from openrlhf.models.ring_attn_utils import gather_and_pad_tensor, unpad_and_slice_tensor
from openrlhf.utils.logging_utils import init_logger
from peft import PeftModel
from torch import Tensor, nn
from torch.nn.functional import pad

from sage_ext import prefix_tree
from sage_ext.head import LogitTransform, entropy_from_logits, log_probs_and_entropy
from sage_ext.hooks.release import Options

logger = init_logger(__name__)


@dataclass(frozen=True)
class _Layout:
    """A batch as the model gets it."""

    inputs: dict[str, Any]
    labels: Tensor
    scored: Tensor  # true where `labels` holds a response token
    places: Tensor  # for each of those, the place of the hidden state that predicts it
    unpack: Callable[[Tensor], Tensor] = lambda values: values  # from the shape of `labels` to (batch, length)

    def to_batch(self, values: Tensor) -> Tensor:
        return self.unpack(values.new_zeros(self.scored.shape).masked_scatter(self.scored, values))[:, :-1]


class Scorer:
    """Takes the place of `Actor.forward`. Each saving is used only if it reproduces that forward at start-up."""

    def __init__(self, actor: Any, options: Options, ring_group: Any, *, stock: bool) -> None:
        self._actor = actor
        self._stock_forward = actor.forward
        self._entropy_bonus = bool(options.entropy_coef)
        wrapped = self._actor.model.module
        self._model = wrapped.get_base_model() if isinstance(wrapped, PeftModel) else wrapped
        self._head = self._model.get_output_embeddings()
        self._transform = _logit_transform(self._model.config, self._actor.temperature)

        self.has_dropout = _has_dropout(self._model)
        self.fused_head = self.shares_prefixes = False
        self.keeps_entropy = False  # on the stock path entropy has a cost, so it must be asked for
        self.entropy = torch.empty(0)  # (batch, actions), of the last call
        if not stock:
            self._choose_savings(options, ring_group)
        actor.forward = self

    def __call__(
        self,
        sequences: Tensor,
        action_mask: Tensor,
        attention_mask: Tensor,
        return_output: bool = False,
        ring_attn_group: Any = None,
        **stock_options: Any,
    ) -> Any:
        score = self._fused if self.fused_head else self._stock
        log_probs, output = score(sequences, action_mask, attention_mask, ring_attn_group, **stock_options)
        return (log_probs, output) if return_output else log_probs

    def _stock(
        self, sequences: Tensor, action_mask: Tensor, attention_mask: Tensor, ring_group: Any, **stock_options: Any
    ) -> tuple[Tensor, Any]:
        log_probs, output = self._stock_forward(
            sequences, action_mask, attention_mask, return_output=True, ring_attn_group=ring_group, **stock_options
        )
        if self.keeps_entropy:
            # By now every release has divided these logits by the temperature; not every one has for its own entropy.
            layout = self._lay_out(sequences, action_mask, attention_mask, ring_group)
            entropy = entropy_from_logits(output.logits)[layout.scored]
            self.entropy = layout.to_batch(entropy)[:, -action_mask.shape[1] :]
        return log_probs, output

    def _fused(
        self, sequences: Tensor, action_mask: Tensor, attention_mask: Tensor, ring_group: Any, **_: Any
    ) -> tuple[Tensor, Any]:
        layout = self._lay_out(sequences, action_mask, attention_mask, ring_group)
        scores: list[Tensor] = []

        # This runs as the head's own forward, the only place where ZeRO-3 has its weight whole.
        def head_forward(hidden: Tensor) -> Tensor:
            wanted, labels = hidden.flatten(0, 1).index_select(0, layout.places), layout.labels[layout.scored]
            return torch.stack(
                log_probs_and_entropy(
                    wanted, self._head.weight, labels, self._transform, entropy_gradient=self._entropy_bonus
                )
            )

        # The model caps or scales whatever its head returns. Undo that before DeepSpeed hooks the output.
        def restore_scores(_module: nn.Module, _inputs: Any, output: Any) -> None:
            output["logits"] = scores.pop()

        engine = self._actor.model
        with (
            mock.patch.object(self._head, "forward", head_forward),
            self._head.register_forward_hook(lambda _module, _inputs, output: scores.append(output)),
            engine.module.register_forward_hook(restore_scores, prepend=True),
        ):
            output = engine(**layout.inputs)
        log_probs, entropy = (layout.to_batch(values)[:, -action_mask.shape[1] :] for values in output["logits"])
        output.entropy, self.entropy = entropy, entropy.detach()
        return log_probs, output

    def _lay_out(self, sequences: Tensor, action_mask: Tensor, attention_mask: Tensor, ring_group: Any) -> _Layout:
        batch, length = sequences.shape
        scored = pad(action_mask.bool(), (length - 1 - action_mask.shape[1], 1))
        if self._actor.packing_samples:
            scored = unpad_and_slice_tensor(scored.long(), attention_mask, ring_group)[0].bool()
            tokens, positions, labels, padding, indices = unpad_and_slice_tensor(sequences, attention_mask, ring_group)
            return _Layout(
                {"input_ids": tokens, "position_ids": positions},
                labels,
                scored,
                scored.flatten().nonzero()[:, 0],
                lambda values: gather_and_pad_tensor(values, ring_group, padding, indices, batch, length),
            )
        labels = sequences.roll(-1, dims=1)
        if self.shares_prefixes:
            tree = prefix_tree.PrefixTree.of(sequences, attention_mask)
            inputs = {"input_ids": tree.tokens, "position_ids": tree.positions, "prefix_tree": tree}
            return _Layout(inputs, labels, scored, tree.rows[scored])
        positions = (attention_mask.cumsum(dim=1) - 1).clamp(min=0)
        inputs = {"input_ids": sequences, "attention_mask": attention_mask, "position_ids": positions}
        return _Layout(inputs, labels, scored, scored.flatten().nonzero()[:, 0])

    @torch.no_grad()
    def _choose_savings(self, options: Options, ring_group: Any) -> None:
        plain_head = type(self._head) is nn.Linear and self._head.bias is None
        if (
            not plain_head
            or getattr(self._actor, "is_vlm", False)
            or options.tensor_parallel > 1
            or options.deepcompile
        ):
            logger.info("sage: this model or its head is unusual, so it takes OpenRLHF's own forward pass")
            return

        self._actor.eval()
        probe = (*_probe_batch(self._model.config.vocab_size), ring_group)
        tolerance = max(2 * torch.finfo(self._head.weight.dtype).eps, 1e-5)
        products: list[Tensor] = []
        with self._head.register_forward_hook(lambda _module, _inputs, output: products.append(output.float().clone())):
            expected, stock_output = self._stock(*probe, return_entropy=options.entropy_coef is not None)

        def reproduces_stock() -> bool:
            log_probs, output = self._fused(*probe)
            return _close(log_probs, expected, tolerance) and (
                options.entropy_coef is None or _close(output.entropy, stock_output.entropy * probe[1], tolerance)
            )

        self.fused_head = (
            _close(self._transform.apply_(products[0]), stock_output.logits, tolerance) and reproduces_stock()
        )
        if not self.fused_head:
            logger.info("sage: the fused head differs from this model's own, so it takes OpenRLHF's own forward pass")
        elif self._could_share_prefixes(options):
            config, self.shares_prefixes = self._model.config, True
            attention, config._attn_implementation = config._attn_implementation, prefix_tree.ATTENTION
            if not reproduces_stock():
                config._attn_implementation, self.shares_prefixes = attention, False

    def _could_share_prefixes(self, options: Options) -> bool:
        config = self._model.config
        layer_types = set(getattr(config, "layer_types", None) or ())
        # A short probe cannot reveal a window, or positions that depend on the sequence's length.
        full_attention = layer_types == {"full_attention"} if layer_types else not getattr(config, "sliding_window", 0)
        return (
            full_attention
            and self._model.is_backend_compatible()
            and max(options.train_micro_batch, options.rollout_micro_batch) > 1
            and not (self._actor.packing_samples or self.has_dropout or options.aux_loss_coef)
        )


def _logit_transform(config: Any, temperature: float) -> LogitTransform:
    scale = (getattr(config, "logit_scale", None) or 1) / (getattr(config, "logits_scaling", None) or 1)
    return LogitTransform(scale, getattr(config, "final_logit_softcapping", None), temperature)


def _has_dropout(model: Any) -> bool:
    rates = [module.p for module in model.modules() if isinstance(module, nn.Dropout)]
    rates += [value for name, value in vars(model.config).items() if "dropout" in name or "jitter" in name]
    return any(rates)


def _probe_batch(vocabulary: int) -> tuple[Tensor, Tensor, Tensor]:
    """Three rows of unequal lengths, two of them with one prompt."""
    sequences = torch.randint(vocabulary, (3, 16), generator=torch.Generator().manual_seed(0))
    sequences[1, :6] = sequences[0, :6]
    attention_mask = (torch.arange(16) < torch.tensor([[16], [11], [13]])).long()
    action_mask = attention_mask[:, 1:] * (torch.arange(15) >= 5)
    device = torch.cuda.current_device()
    return sequences.to(device), action_mask.to(device), attention_mask.to(device)


def _close(ours: Tensor, stock: Tensor, tolerance: float) -> bool:
    return ours.shape == stock.shape and bool((ours - stock).abs().sum() <= tolerance * stock.abs().sum())
