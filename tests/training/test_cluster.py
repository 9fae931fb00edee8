"""scripts/cluster/ray_job.sh against a real Ray cluster of two nodes on the loopback device."""

import re
import sys
from dataclasses import replace

from tests.isolation import ROOT, run_isolated
from tests.training import oracle
from tests.training.oracle import Method
from tests.training.support import GRPO, HERE, KL_LOSS, SCRIPTED, Finished, assert_same_update, distance


def test_a_submitted_job_is_guided_on_both_nodes(trainer, tmp_path):
    out = tmp_path / "a run"
    flags = trainer.argv(SCRIPTED, GRPO, KL_LOSS, {"sage.guide": "branch"}, out=out)
    flags.remove("--local")
    environment = trainer.environment | {"NODES": "2", "GPUS": "1", "RAY_DEDUP_LOGS": "0"}
    environment.pop("SAGE_FORK_SERVER", None)  # its workers would be outside the namespace

    submit = [ROOT / "scripts/cluster/ray_job.sh", out, *flags]
    console = run_isolated(sys.executable, HERE / "two_nodes.py", *submit, environment=environment)

    node_of_rank = dict(re.findall(r"hook live on rank (\d), node (\w+): guide Branch", console))
    assert node_of_rank.keys() == {"0", "1"}
    assert node_of_rank["0"] != node_of_rank["1"]
    weights, unguided = Finished(out, 0, console).weights, Method(beta=0.5)
    predicted = oracle.train(trainer.model, replace(unguided, guide=oracle.branch))
    assert_same_update(weights, predicted, trainer.model)
    assert distance(weights, oracle.train(trainer.model, unguided)) > 20 * distance(weights, predicted)
