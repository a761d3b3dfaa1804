#!/usr/bin/env bash
# Classifies 10,000 tickets in the current directory. The first run is killed halfway, and the second finishes the rest.
# Set OPENAI_API_KEY first. The dry run prints what it will cost.
set -euo pipefail
batch=(cuecard batch "$(dirname "$0")/prompt.yaml" tickets.csv --output teams.jsonl "$@")

problems=("I was charged twice" "Nothing has arrived" "I cannot sign in" "The lid is cracked")
{
  echo id,ticket
  for id in $(seq 10000); do echo "T-$id,${problems[id % 4]} (order A-$id)."; done
} >tickets.csv

"${batch[@]}" --dry-run

"${batch[@]}" &
until [ "$(cat teams.jsonl 2>/dev/null | wc -l)" -ge 5000 ] || ! kill -0 $! 2>/dev/null; do sleep 0.05; done
kill -9 $! 2>/dev/null || true
wait

"${batch[@]}"
