"""Puts load on a cluster with load_benchmark, and turns what it reports into figures."""

import contextlib
import json
import subprocess
import time
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from clusters import Cluster, java, loopback
from processes import BenchError

Client = Literal["librdkafka", "sdk", "http"]
Options = Mapping[str, object]

BUFFER_BYTES = 16 << 20

# The first two are idempotent, await every replica, and have the same room for unsent records.
PROPERTIES: dict[Client, Options] = {
    "librdkafka": {
        "enable.idempotence": "true",
        "queue.buffering.max.kbytes": BUFFER_BYTES >> 10,
        "queue.buffering.max.messages": 1_000_000,
        "socket.nagle.disable": "true",
        # With a full queue, it would stop fetching for a second.
        "queued.min.messages": 10_000_000,
        "queued.max.messages.kbytes": 2_000_000,
    },
    "sdk": {"buffer.memory": BUFFER_BYTES},
    "http": {},
}


@dataclass(frozen=True)
class Outcome:
    """What load_benchmark printed, and the CPU time that the cluster took meanwhile."""

    reported: Mapping[str, float]
    cpu_seconds: float

    @property
    def records(self) -> int:
        return int(self.reported["records"])

    def per_second(self, member: str) -> float:
        return self.reported[member] / self.reported["seconds"]

    def cpu_seconds_per(self, member: str) -> float:
        return self.cpu_seconds / self.reported[member]


@dataclass(frozen=True)
class Target:
    """A cluster, and the client that loads it."""

    cluster: Cluster
    program: Path
    client: Client = "librdkafka"

    def command(self, workload: str, topic: str, options: Options) -> list[str]:
        doors = {"sdk": self.cluster.grpc_ports, "http": self.cluster.http_ports[:1]}
        ports = doors.get(self.client, self.cluster.kafka_ports)
        if self.cluster.certificate:
            options = {"security.protocol": "ssl", "ssl.ca.location": self.cluster.certificate, **options}
        words = [f"{name}={value}" for name, value in {**PROPERTIES[self.client], **options}.items()]
        return [str(self.program), self.client, workload, loopback(ports), topic, *words]

    def run(self, workload: str, topic: str, options: Options | None = None) -> Outcome:
        return self._measure(
            f"{workload} through {self.client}", self.command(workload, topic, options or {})
        )

    def run_java(self, source: str, topic: str, *operands: object) -> Outcome:
        # The quick compiler alone is warm within a second, and then leaves the cores to the load.
        command = [
            *java(),
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            str(Path(__file__).with_name(source)),
        ]
        return self._measure(
            source, [*command, loopback(self.cluster.kafka_ports), topic, *map(str, operands)]
        )

    def _measure(self, name: str, command: list[str]) -> Outcome:
        before = self.cluster.cpu_seconds()
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
        if ended.returncode != 0:
            raise BenchError(f"{name} failed: {ended.stderr.strip()}")
        return Outcome(json.loads(ended.stdout), self.cluster.cpu_seconds() - before)

    def read_back(self, topic: str, expected: int) -> Outcome:
        """Consumes the topic, which must hold just the records that were acknowledged."""
        outcome = self.run("consume", topic)
        if not outcome.records == outcome.reported["verified"] == expected:
            raise BenchError(f"{expected} records were acknowledged, but the topic has {outcome.reported}")
        return outcome

    def create_topic(self, partitions: int) -> tuple[str, float]:
        """Returns its name, and the seconds until every partition was served."""
        topic, began = f"bench-{uuid.uuid4().hex[:8]}", time.monotonic()
        shape = {"partitions": partitions, "replicas": len(self.cluster.brokers)}
        replace(self, client="librdkafka").run("create", topic, shape)
        return topic, time.monotonic() - began

    def delete_topic(self, topic: str) -> None:
        replace(self, client="librdkafka").run("delete", topic)
        self.cluster.await_quiet()

    @contextlib.contextmanager
    def topic(self, partitions: int) -> Iterator[str]:
        topic, _ = self.create_topic(partitions)
        self.cluster.await_quiet()
        yield topic
        self.delete_topic(topic)
