"""Gives kcat the command line and the output of a driver; tests/interop/driver.h describes them."""

import os
import re
import subprocess
import sys
import threading

# The user's own kcat.conf stays out of it.
KCAT = ["kcat", "-F", os.devnull]


def produce(broker, topic, codec):
    flags = ["-P", "-b", broker, "-t", topic, "-K", " ", "-z", codec, "-H", f"codec={codec}"]
    return subprocess.call(KCAT + flags)


def trickle(broker, topic):
    return subprocess.call([*KCAT, "-P", "-b", broker, "-t", topic, "-X", "enable.idempotence=true"])


def translate(line):
    if line.startswith("record "):
        print(line, end="", flush=True)
    elif line.startswith("% Group ") and " rebalanced" in line:
        event = "lost" if "assignment lost" in line else "revoked" if " revoke" in line else "assigned"
        print(event, *re.findall(r"\[(\d+)\]", line), flush=True)
    elif not line.startswith("% Reached end"):
        print(line, end="", file=sys.stderr, flush=True)


def consume(broker, topic, group, assignor, client_id):
    flags = ["-b", broker, "-G", group, "-u", "-f", "record %p %o %k %s %h\n"]
    for setting in (
        f"client.id={client_id}",
        f"partition.assignment.strategy={assignor}",
        "auto.offset.reset=earliest",
        f"heartbeat.interval.ms={os.environ.get('DRIVER_HEARTBEAT_MS', '100')}",
        "fetch.wait.max.ms=100",
    ):
        flags += ["-X", setting]
    # One pipe keeps records and rebalances in order. Logs, which come from other threads, would break lines.
    flags += ["-X", "log_level=0"]
    kcat = subprocess.Popen(
        KCAT + flags + [topic], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )

    def stop_at_end_of_input():
        sys.stdin.read()
        kcat.terminate()

    threading.Thread(target=stop_at_end_of_input, daemon=True).start()
    for line in kcat.stdout:
        translate(line)
    return kcat.wait()


sys.exit({"produce": produce, "trickle": trickle, "consume": consume}[sys.argv[1]](*sys.argv[2:]))
