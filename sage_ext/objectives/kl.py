"""KL terms that OpenRLHF lacks. All tensors are (batch, tokens)."""

from torch import Tensor


def forward_kl(log_probs: Tensor, anchor_log_probs: Tensor) -> Tensor:
    """u log u - u + 1 with u = anchor / policy. Its mean estimates KL(anchor || policy); its gradient does not."""
    log_u = (anchor_log_probs - log_probs).clamp(max=10)  # keeps exp finite
    return log_u.exp() * (log_u - 1) + 1


def per_sequence_weights(mask: Tensor, tokens_per_sequence: Tensor) -> Tensor:
    """Weights that turn a mean over a batch's tokens into the mean over its sequences of each one's token mean."""
    return tokens_per_sequence / mask.sum(dim=1, keepdim=True).clamp(min=1)
