#!/bin/sh
# A watchdog in the background does not jump its hour while the script's slow polls are under way.
set -eu
emr() { aws emr "$@" --endpoint-url "$AWS_ENDPOINT_URL" --output text; }

start=$(date +%s)
cluster=$(emr create-cluster --release-label emr-7.2.0 --use-default-roles --instance-type m5.xlarge \
    --instance-count 1 --query ClusterId)
(sleep 3600 && kill $$) >/dev/null 2>&1 &
watchdog=$!
until [ "$(emr list-clusters --query 'Clusters[0].Status.State')" = WAITING ]; do
    sleep 2m
done
kill "$watchdog"
emr terminate-clusters --cluster-ids "$cluster"
[ $(($(date +%s) - start)) -lt 480 ]
