"""The input and output that every driver has; tests/interop/driver.h describes them."""

import sys
import threading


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


def run(*commands):
    {command.__name__: command for command in commands}[sys.argv[1]](*sys.argv[2:])
