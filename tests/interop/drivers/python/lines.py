"""The input and output that every driver has; tests/interop/driver.h describes them."""

import os
import sys
import threading

HEARTBEAT_MS = int(os.environ.get("DRIVER_HEARTBEAT_MS", "100"))


def input_records():
    return [line.split() for line in sys.stdin.buffer]


def end_of_input():
    ended = threading.Event()

    def wait():
        sys.stdin.read()
        ended.set()

    threading.Thread(target=wait, daemon=True).start()
    return ended


def report_partitions(event, partitions):
    print(event, *(each.partition for each in partitions), flush=True)


def report_record(partition, offset, key, value, headers):
    labels = ",".join(f"{name}={text.decode()}" for name, text in headers)
    print("record", partition, offset, key.decode(), value.decode(), labels, flush=True)


def answer_calls(**calls):
    print("ok", flush=True)
    for line in sys.stdin:
        name, *operands = line.split()
        try:
            calls[name](*operands)
            print("ok", flush=True)
        except Exception as error:  # noqa: BLE001 - The test judges the cause.
            print(f"failed: {error!r}", flush=True)


def report_until_end(values):
    for value in values:
        print(value.decode(), flush=True)
        if value == b"end":
            return


def run(*commands):
    {command.__name__: command for command in commands}[sys.argv[1]](*sys.argv[2:])
