"""`python -m eval_harness.ray_cli start --head ...`: Ray's command line, without usage reports or metadata queries."""

import os

from eval_harness.errors import command_exit_codes, require
from eval_harness.local_ray import no_metadata_queries


def main() -> None:
    with command_exit_codes():
        require("ray", "ray")
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", VLLM_NO_USAGE_STATS="1")  # the node's workers inherit these
    os.environ["RAY_USAGE_STATS_REPORT_URL"] = ""  # or the head reports, once, that reports are off
    from ray.scripts.scripts import cli

    with no_metadata_queries():
        cli()


if __name__ == "__main__":
    main()
