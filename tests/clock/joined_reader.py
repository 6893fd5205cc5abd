"""A log reader that polls another service leaves time alone until the main thread joins it."""

import os
import threading
import time

import boto3

sts = boto3.client("sts", endpoint_url=os.environ["AWS_ENDPOINT_URL"])
closed = threading.Event()


def read_logs():
    while not closed.is_set():
        try:
            sts.get_caller_identity()  # any service but EMR will do, and so will a refusal
        except sts.exceptions.ClientError:
            pass
        time.sleep(1)
    until = time.time() + 60
    while time.time() < until:
        time.sleep(1)


reader = threading.Thread(target=read_logs, daemon=True)
start = time.time()
reader.start()
threading.Event().wait(1.5)  # stands for real work
assert time.time() - start < 4, "the reader moved time"
closed.set()
reader.join(120)
assert not reader.is_alive() and 60 <= time.time() - start < 70, time.time() - start
