"""Looks for a thread or a lock that would hold a node back on a larger machine."""

import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal

from loads import Options, Target
from report import Figure
from workloads import Measured

LOOPS = {"librdkafka": "Kafka-io", "sdk": "grpc-loop"}
SYNC = "baton-sync"
OTHER_POOLS = (SYNC, "baton-flush", "machines", "baton-checkpt", "timers")
SAMPLE_SECONDS = 0.01


@dataclass(frozen=True)
class Crowd:
    """Enough clients to keep every core busy."""

    workload: str
    options: Options
    processes: int = 1
    partitions: int = 6
    client: Literal["librdkafka", "sdk"] = "librdkafka"

    def run(self, target: Target, topic: str) -> tuple[Counter[str], float]:
        """Returns each pool's CPU time, and the share of samples in which a Kafka loop waited for a lock."""
        (batond,), waits = target.cluster.brokers, list[bool]()
        run = replace(target, client=self.client).run
        before = batond.cpu_nanoseconds_by_thread()
        with ThreadPoolExecutor(self.processes) as runner:
            loads = [runner.submit(run, self.workload, topic, self.options) for _ in range(self.processes)]
            while not (waits and all(load.done() for load in loads)):
                time.sleep(SAMPLE_SECONDS)
                # An idle Kafka loop sleeps in epoll, unlike gRPC's, so a futex means a lock.
                waits += ["futex" in place for place in batond.wait_channels("Kafka-io")]
        for load in loads:
            load.result()
        return batond.cpu_nanoseconds_by_thread() - before, sum(waits) / len(waits)


def measure_threads(target: Target, shrink: int) -> Measured:
    """A sync thread that waits for an idle core has large rounds, as it would on a larger machine."""
    (batond,), ms, producers = target.cluster.brokers, 2000 // shrink, max(4 // shrink, 1)
    calls: Options = {"ms": ms, "size": 200, "clients": max(512 // shrink, 2), "keyed": 1, "linger.ms": 0}
    stream = {"ms": ms, "size": 1000, "linger.ms": 5}
    crowds = {
        "bulk": Crowd("produce", stream | {"batch.size": 256 << 10}, producers, client="sdk"),
        "wide": Crowd(
            "produce", stream | {"batch.size": 16 << 10, "keyed": 1}, producers, 1000 // shrink, "sdk"
        ),
        "requests": Crowd("requests", calls),
        "commits": Crowd("commits", calls),
    }
    measured = {}
    # Only root could take a thread out of SCHED_IDLE again.
    for rounds, policy in {"": os.SCHED_OTHER, " with large rounds": os.SCHED_IDLE}.items():
        batond.set_scheduling_policy(SYNC, policy)
        for name, crowd in crowds.items():
            with target.topic(crowd.partitions) as topic:
                # The first run creates the files and grows the journal.
                crowd.run(target, topic)
                used, lock_waits = crowd.run(target, topic)
            for pool in (LOOPS[crowd.client], *OTHER_POOLS):
                measured[Figure(f"{pool} under {name}{rounds}", "% of the CPU")] = (
                    100 * used[pool] / used.total()
                )
            if crowd.client == "librdkafka" and not rounds:
                measured[Figure(f"lock waits under {name}", "% of a loop's time")] = 100 * lock_waits
    return measured
