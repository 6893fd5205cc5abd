#!/bin/sh
# A script that polls with the AWS CLI sees `date` agree with its sleeps and with the cluster.
set -eu
emr() { aws emr "$@" --endpoint-url "$AWS_ENDPOINT_URL" --output text; }

start=$(date +%s)
cluster=$(emr create-cluster --release-label emr-7.2.0 --use-default-roles --instance-type m5.xlarge \
    --instance-count 1 --query ClusterId)
until [ "$(emr list-clusters --query 'Clusters[0].Status.State')" = WAITING ]; do
    sleep 3m
done
passed=$(($(date +%s) - start))
[ "$passed" -ge 360 ] && [ "$passed" -lt 420 ] || exit 1
emr terminate-clusters --cluster-ids "$cluster"
