#!/usr/bin/env bash
# [PYTHON=python3] install.sh [EXTRAS]
# Makes .venv with the tested versions. Needs no GPU, vLLM or compiler, and does nothing if all is in place.
set -euo pipefail
cd "$(dirname "$0")/.."

extras=${1:-local}
stamp=.venv/installed-$extras
wanted=$(cat setup.cfg scripts/tested-versions.txt)
[[ -e $stamp && $(<"$stamp") == "$wanted" ]] && exit

echo "installing into .venv" >&2
[[ -x .venv/bin/python ]] || "${PYTHON:-python3}" -m venv .venv
install=(.venv/bin/python -m pip install --quiet --constraint scripts/tested-versions.txt)
"${install[@]}" torch
"${install[@]}" --no-deps openrlhf # it requires flash-attn, which --local does without
DS_BUILD_OPS=0 "${install[@]}" --no-warn-conflicts --editable ".[$extras]"
echo "$wanted" >"$stamp"
