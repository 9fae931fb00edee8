"""Our ways to start Ray ask no cloud metadata address. Requests are only recorded, in a namespace with no way out."""

import json
import os
import sys
from ipaddress import ip_address
from types import SimpleNamespace

import pytest

from tests.isolation import ROOT, run_isolated

PROBE = ROOT / "tests" / "ray_probe"


def probe(starter, folder):
    record, seen = folder / "record", folder / "seen.json"
    environment = os.environ | {"PYTHONPATH": str(PROBE), "PROBE_RECORD": str(record)}
    run_isolated(sys.executable, PROBE / "probe.py", starter, seen, environment=environment, timeout=300)
    lines = record.read_text().splitlines()
    return SimpleNamespace(
        requests=[line for line in lines if line.startswith("request")],
        recorded_api_server=any("dashboard/dashboard.py" in line for line in lines),
        **json.loads(seen.read_text()),
    )


@pytest.fixture(scope="module")
def local_ray(tmp_path_factory):
    return probe("local_ray", tmp_path_factory.mktemp("probe"))


def test_without_the_guard_the_recorder_sees_ray_ask(tmp_path):
    assert any("metadata" in request for request in probe("unguarded", tmp_path).requests)


def test_local_ray_asks_nothing(local_ray):
    assert local_ray.requests == []


def test_ray_cli_asks_nothing_although_its_dashboard_runs(tmp_path):
    seen = probe("ray_cli", tmp_path)
    assert seen.recorded_api_server
    assert seen.requests == []
    assert "ray_bootstrap_config.yaml" not in seen.home


def test_local_ray_listens_on_loopback_only(local_ray):
    addresses = {ip_address(address.removeprefix("::ffff:")) for address in local_ray.listening}
    assert addresses
    assert all(address.is_loopback for address in addresses), addresses


def test_local_ray_leaves_no_process_not_even_a_busy_workers_child(local_ray):
    assert local_ray.left == []
