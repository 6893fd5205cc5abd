#!/bin/sh
# One run has a program with no hook and a hooked one, and both agree with `date`.
set -eu
wait_for_step='
import sys, time
sys.path.insert(0, sys.argv[1])
from _emr import launch, state
step, sleeps = launch(3600), 0
while state(step) != "COMPLETED":
    time.sleep(float(sys.argv[2]))
    sleeps += 1
print(sleeps)'
programs=$(dirname "$0")/..

start=$(date +%s)
[ "$(python -I -B -c "$wait_for_step" "$programs" 2)" = 2 ]
[ "$(python -B -c "$wait_for_step" "$programs" 100)" = 40 ]
passed=$(($(date +%s) - start))
[ "$passed" -ge 7900 ] && [ "$passed" -lt 8000 ]
