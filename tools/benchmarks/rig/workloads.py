"""The workloads of `tools/bench kafka`. docs/performance.md describes them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from loads import Options, Target
from processes import BenchError
from report import Figure

Measured = dict[Figure, float]

CLIENTS = 32


@dataclass(frozen=True)
class Stream:
    """One producer as fast as it can, and then one consumer."""

    size: int
    batch_bytes: int
    partitions: int = 6
    extra: Options = field(default_factory=dict)

    def __call__(self, target: Target, ms: int) -> Measured:
        options = {"ms": ms, "size": self.size, "batch.size": self.batch_bytes, "linger.ms": 5, **self.extra}
        if target.client == "librdkafka":
            options["delivery.report.only.error"] = "true"
        with target.topic(self.partitions) as topic:
            produced = target.run("produce", topic, options)
            target.cluster.await_quiet()
            consumed = target.read_back(topic, produced.records)
        measured = {}
        for way, outcome in {"produce": produced, "consume": consumed}.items():
            measured[Figure(way, "MB/s", more_is_better=True)] = outcome.per_second("bytes") / 1e6
            measured[Figure(way, "CPU s/GB")] = outcome.cpu_seconds_per("bytes") * 1e9
        return measured


def java_producer(target: Target, ms: int) -> Measured:
    size = 1000
    with target.topic(6) as topic:
        outcome = target.run_java("Producer.java", topic, size, ms)
        if (stored := target.run("consume", topic).records) != outcome.records:
            raise BenchError(f"{outcome.records} records were acknowledged, but the topic has {stored}")
    return {
        Figure("produce", "MB/s", more_is_better=True): outcome.per_second("timed") * size / 1e6,
        Figure("produce", "CPU s/GB"): outcome.cpu_seconds_per("records") / size * 1e9,
    }


def lockstep(workload: str, target: Target, ms: int) -> Measured:
    with target.topic(6) as topic:
        options = {"ms": ms, "size": 200, "clients": CLIENTS, "keyed": 1, "linger.ms": 0}
        outcome = target.run(workload, topic, options)
        if workload == "requests":
            target.read_back(topic, outcome.records + CLIENTS)  # Each client's first is not counted.
    return {
        Figure("", "calls/s", more_is_better=True): outcome.per_second("records"),
        Figure("", "CPU µs/call"): outcome.cpu_seconds_per("records") * 1e6,
    }


def transactions(version: int, target: Target, ms: int) -> Measured:
    """librdkafka has only the first version of the protocol, and the Java client picks the second."""
    measured = {}
    for name, clients in {"1 producer": 1, f"{CLIENTS} producers": CLIENTS}.items():
        with target.topic(3) as topic:
            if version == 1:
                outcome = target.run(
                    "transactions", topic, {"ms": ms, "size": 200, "clients": clients, "linger.ms": 0}
                )
            else:
                outcome = target.run_java("Transactions.java", topic, clients, 200, ms)
        measured[Figure(name, "commits/s", more_is_better=True)] = outcome.per_second("records")
    return measured


def queue(order: str, target: Target, ms: int) -> Measured:
    """Four of Java's share consumers work off a backlog."""
    jobs, settings = 1000 * ms, ["share.auto.offset.reset=earliest"]
    if order != "none":
        settings.append(f"share.order={order}")
    with target.topic(6) as topic:
        target.run(
            "produce", topic, {"count": jobs, "size": 200, "keyed": 1, "keys": 10_000, "batch.size": 16 << 10}
        )
        target.cluster.await_quiet()
        outcome = target.run_java("Workers.java", topic, 4, jobs, *settings)
    return {
        Figure("", "jobs/s", more_is_better=True): outcome.per_second("timed"),
        Figure("", "CPU µs/job"): outcome.cpu_seconds_per("records") * 1e6,
    }


def latency(target: Target, ms: int) -> Measured:
    with target.topic(6) as topic:
        outcome = target.run("latency", topic, {"ms": ms, "size": 200, "rate": 2000, "linger.ms": 0})
    return {Figure(quantile, "ms"): outcome.reported[quantile] for quantile in ("p50", "p99")}


def footprint(target: Target) -> Measured:
    """Once, and after everything else, since the restart leaves the JVM cold."""
    memory, partitions = target.cluster.memory_mib(), 5000 // len(target.cluster.brokers)
    topic, creation_seconds = target.create_topic(partitions)
    target.delete_topic(topic)
    return {
        Figure("resident memory", "MiB"): memory,
        Figure(f"create {partitions:,} partitions", "s"): creation_seconds,
        Figure("restart after a kill", "s"): target.cluster.restart_after_kill(),
    }


WORKLOADS: dict[str, Callable[[Target, int], Measured]] = {
    "bulk": Stream(size=1000, batch_bytes=256 << 10),
    "small": Stream(size=100, batch_bytes=16 << 10),
    "lz4": Stream(size=1000, batch_bytes=256 << 10, extra={"compression.type": "lz4"}),
    "wide": Stream(size=1000, batch_bytes=16 << 10, partitions=1000, extra={"keyed": 1}),
    "java": java_producer,
    "requests": lambda target, ms: lockstep("requests", target, ms),
    "commits": lambda target, ms: lockstep("commits", target, ms),
    "latency": latency,
    "txn-v1": lambda target, ms: transactions(1, target, ms),
    "txn-v2": lambda target, ms: transactions(2, target, ms),
    "queue": lambda target, ms: queue("none", target, ms),
    "queue-key": lambda target, ms: queue("key", target, ms),
}

# The others would measure the client's threads more than its protocol.
SDK_WORKLOADS = {"bulk", "small", "latency"}

# Kafka has no key order.
BATON_WORKLOADS = {"queue-key"}

# Their clients are given no certificate.
PLAIN_TEXT_WORKLOADS = {"java", "txn-v2", "queue", "queue-key"}
