#!/usr/bin/env bash
# Installs into .venv, then lints, type-checks and tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh local,dev
export PATH=$PWD/.venv/bin:$PATH SAGE_TEST_RELEASES=$PWD/.venv/openrlhf-releases
for release in 0.9.10 0.10.4; do
  [[ -d $SAGE_TEST_RELEASES/$release ]] ||
    pip install --quiet --no-deps --target "$SAGE_TEST_RELEASES/$release" "openrlhf==$release"
done

ruff check
ruff format --check
shellcheck --external-sources .ci/run scripts/*.sh scripts/cluster/*.sh
lint-imports
mypy
OMP_NUM_THREADS=1 pytest --numprocesses 2 --dist loadfile "$@"
