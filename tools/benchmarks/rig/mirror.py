"""Measures a mirror beside MirrorMaker 2, and while it idles. docs/performance.md has the method."""

import contextlib
import json
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import clusters
from clusters import Cluster, loopback
from command_line import at_least, new_parser, run_main, say, scratch_folder
from loads import Target
from processes import PATIENCE_SECONDS, BenchError, Server
from report import Figure, Report

MIRROR, MIRROR_MAKER = "Baton's mirror", "MirrorMaker 2"
RECORD_BYTES = 200
SPEED, CPU, MEMORY = Figure("", "MB/s", True), Figure("CPU", "s"), Figure("memory", "MiB")


def wait_for(condition: Callable[[], bool]) -> float:
    """Returns the time at which it held."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError("the copy did not get there in time")
        time.sleep(0.1)
    return time.monotonic()


@dataclass(frozen=True)
class Bench:
    """`shrink` divides every amount."""

    folder: Path
    programs: Path
    rounds: int
    shrink: int
    report: Report

    def backlog(self) -> None:
        count = 3_000_000 // self.shrink
        with clusters.kafka(self.folder / "source", 1, {}) as source:
            load = Target(source, self.programs / "load_benchmark")
            topic, _ = load.create_topic(6)
            load.run("produce", topic, {"count": count, "size": RECORD_BYTES})
            for _ in range(self.rounds):
                for name, copy_with in (MIRROR, self._mirror), (MIRROR_MAKER, self._mirror_maker):
                    source.await_quiet()
                    with self._node("copy") as copy:
                        seconds, cpu_seconds, memory = copy_with(source, copy, topic, count)
                        Target(copy, load.program).read_back(topic, count)
                    speed = count * RECORD_BYTES / seconds / 1e6
                    self.report.add("backlog:", name, {SPEED: speed, CPU: cpu_seconds, MEMORY: memory})

    def idle(self) -> None:
        seconds = 40 / self.shrink
        with self._node("source") as source, self._node("copy") as copy:
            for _ in range(10):
                Target(source, self.programs / "load_benchmark").create_topic(1000 // self.shrink)
            self._baton(copy, "mirror", "create", "bench", "--from", loopback(source.kafka_ports))
            wait_for(
                lambda: (
                    [topic["lag"] for topic in self._baton(copy, "mirror", "status")[0]["topics"]] == [0] * 10
                )
            )
            time.sleep(seconds)  # The new partitions' first checkpoint is not idleness.
            before = copy.cpu_seconds()
            time.sleep(seconds)
            share = 100 * (copy.cpu_seconds() - before) / seconds
            self.report.add("idle:", MIRROR, {Figure("CPU", "% of a core"): share, MEMORY: copy.memory_mib()})

    def _mirror(self, source: Cluster, copy: Cluster, topic: str, count: int) -> tuple[float, float, float]:
        """Its figures are those of the whole node, from the command on."""
        began = time.monotonic()
        self._baton(copy, "mirror", "create", "bench", "--from", loopback(source.kafka_ports))
        ended = wait_for(lambda: self._stored(copy, topic) >= count)
        return ended - began, copy.cpu_seconds(), copy.memory_mib("VmHWM")

    def _mirror_maker(
        self, source: Cluster, copy: Cluster, topic: str, count: int
    ) -> tuple[float, float, float]:
        """Its figures leave out its start, and the node that it writes to."""
        properties = {
            "clusters": "kafka, baton",
            "kafka.bootstrap.servers": loopback(source.kafka_ports),
            "baton.bootstrap.servers": loopback(copy.kafka_ports),
            "kafka->baton.enabled": "true",
            "baton->kafka.emit.heartbeats.enabled": "false",
            "offset-syncs.topic.location": "target",
            "replication.policy.class": "org.apache.kafka.connect.mirror.IdentityReplicationPolicy",
            "replication.factor": 1,
        }
        for kind in "checkpoints.topic", "heartbeats.topic", "offset-syncs.topic":
            properties[f"{kind}.replication.factor"] = 1
        for kind in "offset", "status", "config":
            properties[f"{kind}.storage.replication.factor"] = 1
        file = copy.folder / "mm2.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        # The heap is that of its own start script.
        command = [*clusters.java("mirror_maker.xml"), *clusters.JAVA_FLAGS, "-Xms256m", "-Xmx2g"]
        command += ["org.apache.kafka.connect.mirror.MirrorMaker", str(file)]
        worker = Server(command, copy.folder / "mirror-maker.log", lambda: self._stored(copy, topic) > 0)
        worker.start()
        try:
            began, cpu_before = wait_for(lambda: self._stored(copy, topic) > 0), worker.cpu_seconds()
            ended = wait_for(lambda: self._stored(copy, topic) >= count)
            return ended - began, worker.cpu_seconds() - cpu_before, worker.memory_mib("VmHWM")
        finally:
            worker.kill()

    def _stored(self, copy: Cluster, topic: str) -> int:
        with contextlib.suppress(subprocess.CalledProcessError):
            partitions = self._baton(copy, "topic", "describe", topic)["partitions"]
            return sum(partition["end_offset"] or 0 for partition in partitions)
        return 0

    @contextlib.contextmanager
    def _node(self, name: str) -> Iterator[Cluster]:
        with clusters.baton(self.folder / name, self.programs / "batond", 1, {}) as node:
            yield node

    def _baton(self, cluster: Cluster, *words: str) -> Any:
        command = [str(self.programs / "baton"), *words, "--json", "-b", loopback(cluster.grpc_ports)]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


CASES = {"backlog": Bench.backlog, "idle": Bench.idle}


def main() -> None:
    parser = new_parser("mirror", __doc__, CASES)
    parser.add_argument("--rounds", type=at_least(1), default=3)
    parser.add_argument("--shrink", type=at_least(1), default=1, choices=[1, 10, 100], help="for a quick try")
    options = parser.parse_args()

    report = Report([MIRROR, MIRROR_MAKER])
    with scratch_folder(options.out) as folder:
        bench = Bench(folder, options.bin, options.rounds, options.shrink, report)
        for case in options.cases or CASES:
            say(f"measuring {case}")
            CASES[case](bench)
    report.publish(options.out / "mirror.json")


if __name__ == "__main__":
    run_main(main)
