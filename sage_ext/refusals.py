"""Settings in which a method would not do what its name says. Each is refused before a worker starts."""

from collections.abc import Iterator

from eval_harness.errors import UserError
from sage_ext.hooks.release import Options
from sage_ext.settings import Settings


def check(settings: Settings, options: Options) -> None:
    for reasons in (_guide, _kl_term, _advantage, _sps, _run):
        for reason in reasons(settings, options):
            raise UserError(reason)


def _guide(settings: Settings, options: Options) -> Iterator[str]:
    guide = settings.guide_class()
    if guide is None:
        return
    cannot_act = f"--sage.guide {settings.guide} cannot act"
    beta, use_loss, estimator = map(options.flag, ("beta", "kl_is_loss", "kl_estimator"))
    as_k3_loss = f"{use_loss} {estimator} k3"

    if options.beta <= 0:
        yield f"{cannot_act} without a KL penalty. Set {beta} above 0, for example 0.05."
    elif not options.kl_is_loss:
        if options.kl_estimator != "k1":
            yield (
                f"{cannot_act} on {options.kl_estimator} in the reward, which penalises log q of either sign. "
                f"Use {estimator} k1, or {as_k3_loss}."
            )
    elif settings.kl_term == "forward":
        return
    elif options.kl_estimator == "k1" and not options.kl_unbiased:
        yield f"{cannot_act} on k1 as a loss, whose gradient ignores q. Use {estimator} k3, or drop {use_loss}."
    elif guide.depends_on == "prefix" and (options.kl_unbiased or options.kl_estimator == "k2"):
        cause = options.flag("kl_unbiased") if options.kl_unbiased else "k2 as a loss"
        mend = f"Drop {cause} and use {estimator} k3" if options.kl_unbiased else f"Use {estimator} k3"
        own = ' If your q depends on the sampled token, declare depends_on = "token".' if ":" in settings.guide else ""
        yield (
            f"{cannot_act} with {cause}: a q that depends on the prefix alone has no effect in expectation. "
            f"{mend}, or drop {use_loss} and use {estimator} k1.{own}"
        )


def _kl_term(settings: Settings, options: Options) -> Iterator[str]:
    for name in ("kl_term", "kl_average"):
        value = getattr(settings, name)
        if value != Settings.model_fields[name].default and not options.kl_is_loss:
            use_loss = options.flag("kl_is_loss")
            yield f"--sage.{name} {value} applies to the KL loss. Add {use_loss}, or --sage.{name}=false."
    if settings.kl_term == "forward" and (options.beta <= 0 or options.kl_unbiased):
        yield f"--sage.kl_term forward needs {options.flag('beta')} above 0, and no unbiased gradient."


def _advantage(settings: Settings, options: Options) -> Iterator[str]:
    if (settings.advantage == "pass-at-k") != (settings.advantage_k is not None):
        yield "--sage.advantage pass-at-k and --sage.advantage_k go together."
    if (settings.advantage_k or 0) >= options.samples_per_prompt:
        yield f"--sage.advantage_k must be below {options.flag('samples_per_prompt')}, or every advantage is 0."
    if settings.advantage == "stock":
        return
    if options.advantage_estimator != "dr_grpo":
        yield (
            f"{options.advantage_estimator} would rescale --sage.advantage {settings.advantage}. "
            f"Use {options.flag('advantage_estimator')} dr_grpo, which leaves it as it is."
        )
    for penalty in ("overlong_buffer", "truncation_penalty"):
        if getattr(options, penalty) is not None:
            yield f"--sage.advantage {settings.advantage} needs rewards of 0 or 1. Drop {options.flag(penalty)}."


def _sps(settings: Settings, options: Options) -> Iterator[str]:
    if settings.sps is None:
        return
    if options.advantage_estimator == "gae":
        yield f"imitation phases would mislead a critic. Use {options.flag('advantage_estimator')} group_norm."
    if options.lr_scheduler != "constant":
        yield f"imitation phases would use up a schedule's updates. Use {options.flag('lr_scheduler')} constant."
    if options.kl_target:
        yield f"imitation phases would mislead an adaptive beta. Drop {options.flag('kl_target')}."
    if options.reward_model and not (options.reward_url or options.agent):
        yield "imitation phases need each rollout's reward as it is sampled, which a reward model does not give."


def _run(settings: Settings, options: Options) -> Iterator[str]:
    if not options.engines:
        yield f"nothing would generate the rollouts. Set {options.flag('engines')}, or use --local."
    if options.prompts_per_rollout * options.samples_per_prompt < options.train_micro_batch:
        yield f"{options.flag('train_micro_batch')} is larger than a rollout, so no sample would be trained on."
    replicas = options.replicas
    if options.samples_per_update % (least := replicas * (1 if options.dynamic_batch else options.train_micro_batch)):
        batch_size = options.flag("samples_per_update")
        yield f"{batch_size} must be a multiple of {least}, a micro-batch for each of {replicas} replicas."
    if not options.splits_evenly(rollout := options.prompts_per_rollout * options.samples_per_prompt):
        yield (
            f"a rollout of {rollout} samples cannot be split evenly over {replicas} replicas. Change "
            f"{options.flag('prompts_per_rollout')} or {options.flag('rollout_micro_batch')}."
        )
    if options.lora_rank and (options.four_bit or options.tensor_parallel > 1):
        yield (
            f"LoRA weights cannot be merged for the rollout engine with {options.flag('four_bit')} or "
            f"{options.flag('tensor_parallel')}. Use ZeRO-3 to save memory instead."
        )
