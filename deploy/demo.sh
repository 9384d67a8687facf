#!/usr/bin/env bash
# Converts a small PyTorch checkpoint through a daemon, in a scratch folder.
# Usage: demo.sh BUILD_DIR
set -euo pipefail

PATH=$(realpath "${1:?usage: demo.sh BUILD_DIR}")/bin:$PATH
checkpoint=$(realpath "$(dirname "$0")/../tests/data/torch/tiny.pt")
# The caller's variables may point to a daemon of their own, which the demo must not use.
unset "${!PDCONV_@}" "${!PDCONVD_@}"

scratch=$(mktemp -d)
daemon=
clean_up() {
  [[ -z $daemon ]] || { kill "$daemon" && wait "$daemon"; } || true
  rm -rf "$scratch"
}
trap clean_up EXIT

# Prints a command as it would be typed, and runs it.
run() {
  printf '\n$ %s\n' "$1"
  eval "$1"
}

mkdir "$scratch/models"
cp "$checkpoint" "$scratch/models"
cd "$scratch/models"

export PDCONV_SERVER=unix:$scratch/socket
run 'pdconvd --root . --state ../state --listen "$PDCONV_SERVER" --log-level warning &'
daemon=$!
until pdconv health &>/dev/null; do
  kill -0 "$daemon" 2>/dev/null || { daemon= && exit 1; }
  sleep 0.05
done

run "pdconv health"
run "pdconv inspect tiny.pt"
run "pdconv convert tiny.pt -o tiny.pdparams --transpose '*' --keep '*embed*'"
run "pdconv inspect tiny.pdparams"
run "pdconv jobs list"
run "kill $daemon"
wait "$daemon"
daemon=
printf '\nThe daemon has stopped. To convert your own model: %s convert --help\n' \
  "$(command -v pdconv)"
