#!/usr/bin/env bash
# Installs into .venv, and runs the first study into outputs/quickstart. A second call resumes.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh
exec .venv/bin/sage-study run quickstart --out outputs/quickstart --jobs 2 "$@"
