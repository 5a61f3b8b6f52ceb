"""Measures how one node's cost grows with what it holds. docs/performance.md has the method."""

import contextlib
import json
import os
import resource
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import clusters
from bare_member import BareMember
from command_line import at_least, new_parser, run_main, say, scratch_folder
from loads import Options, Target
from processes import BenchError
from report import Figure, Report
from threads import measure_threads
from workloads import CLIENTS, Measured

OPEN_FILES = 4096
# Within this time, a node has checkpointed what a load wrote.
CHECKPOINT_SECONDS = 35


class Node:
    """A fresh node with the default settings, and the cases to run on it. `shrink` divides every amount."""

    def __init__(self, target: Target, shrink: int) -> None:
        self.target = target
        self.sdk = replace(target, client="sdk")
        self.cluster = target.cluster
        self.shrink = shrink

    def partitions(self) -> Measured:
        busy, total = 1000 // self.shrink, 100_000 // self.shrink
        for _ in range(11):
            count = (total - busy) // 11
            # With 12 keys for each, about one partition in 100,000 stays empty.
            options = {"count": 12 * count, "size": 100, "keyed": 1, "linger.ms": 1000}
            self.sdk.run("produce", self.target.create_topic(count)[0], options)
        topic, _ = self.target.create_topic(busy)
        produced = self.sdk.run("produce", topic, {"ms": 10_000 // self.shrink, "keyed": 1})
        self.sdk.read_back(topic, produced.records)
        measured = {
            Figure("the busy ones take", "MB/s", more_is_better=True): produced.per_second("bytes") / 1e6,
            Figure("peak memory", "MiB"): self.cluster.memory_mib("VmHWM"),
            Figure("restart after a kill", "s"): self.cluster.restart_after_kill(),
        }
        self.sdk.read_back(topic, produced.records)
        measured[Figure("idle", "% of a core")] = self._idle_percent()
        return measured

    def data(self) -> Measured:
        topic, _ = self.target.create_topic(6)

        def store(before: int, megabytes: int) -> None:
            self.sdk.run("produce", topic, {"count": 1000 * (megabytes - before)})
            self.sdk.read_back(topic, 1000 * megabytes)

        return self._growth("MB", 500, store)

    def connections(self) -> Measured:
        with contextlib.ExitStack() as held:

            def connect(before: int, count: int) -> None:
                for _ in range(before, count):
                    held.enter_context(clusters.greet(self.cluster.kafka_ports[0]))

            return self._growth("connections", 500, connect)

    def groups(self) -> Measured:
        topic, _ = self.target.create_topic(6)

        def commit(before: int, count: int) -> None:
            for first in range(before, count, 250):
                self.sdk.run("commits", topic, {"clients": min(250, count - first), "ms": 0})

        return self._growth("groups", 1000, commit)

    def heartbeats(self) -> Measured:
        """Each member has its own connection. Its first heartbeat is held for 2.9 s."""
        (broker,), port = self.cluster.brokers, self.cluster.kafka_ports[0]
        with contextlib.ExitStack() as stack:
            members = [
                stack.enter_context(contextlib.closing(BareMember(port, f"group-{number}")))
                for number in range(5000 // self.shrink)
            ]
            for member in members:
                member.await_join()
            memory, threads = broker.memory_mib(), broker.threads()
            for member in members:
                member.sync_and_heartbeat()
            for member in members:
                member.await_answer()
            self.cluster.await_quiet()
            return {
                Figure("more memory", "MiB"): broker.memory_mib() - memory,
                Figure("more threads", "threads"): broker.threads() - threads,
                Figure("held", "heartbeats"): sum(not member.has_answer() for member in members),
            }

    def backlog(self) -> Measured:
        """A queue in key order tracks as many jobs as it may, since they all have one key."""
        topic, _ = self.target.create_topic(1)
        self._baton("queue", "create", "doers", "-t", topic, "--order", "key")

        def store(before: int, jobs: int) -> None:
            self.sdk.run("produce", topic, {"count": jobs - before, "size": 100, "keyed": 1, "keys": 1})
            self.cluster.await_quiet()
            if self._baton("queue", "describe", "doers")["waiting"] != jobs:
                raise BenchError(f"the queue does not have {jobs} jobs waiting")

        return self._growth("jobs", 1_000_000, store)

    def queues(self) -> Measured:
        count, (topic, _) = 1000 // self.shrink, self.target.create_topic(6)
        with contextlib.ExitStack() as held:
            for number in range(count):
                self._baton("queue", "create", f"queue-{number}", "-t", topic)
            measured = {Figure(f"{count:,} idle", "% of a core"): self._idle_percent()}
            for number in range(count // 10):
                worker = subprocess.Popen(
                    self._baton_command("queue", "work", f"queue-{number}", topic, "--", "true")
                )
                held.enter_context(worker)
                held.callback(worker.kill)
            measured[Figure(f"with a worker on {count // 10:,} of them", "% of a core")] = (
                self._idle_percent()
            )
        return measured | {Figure("memory", "MiB"): self.cluster.memory_mib()}

    def replay(self) -> Measured:
        old, tail = self.target.create_topic(6)[0], self.target.create_topic(6)[0]
        self.sdk.run("produce", old, {"count": 4_000_000 // self.shrink})
        options = {"ms": 2000 // self.shrink, "size": 200, "rate": 2000, "linger.ms": 0}
        company: dict[str, Callable[[], contextlib.AbstractContextManager[None]]] = {
            "alone": contextlib.nullcontext,
            "beside a replay at 100 MB/s": partial(self._replaying, old, {"rate": 100_000}),
            "beside a replay at full speed": partial(self._replaying, old, {}),
        }
        rounds: dict[str, list[float]] = {name: [] for name in company}
        for _ in range(5):
            for name, beside in company.items():
                self.cluster.await_quiet()
                with beside():
                    rounds[name].append(self.target.run("latency", tail, options).reported["p99"])
        return {Figure(f"p99 at the tail, {name}", "ms"): statistics.median(rounds[name]) for name in company}

    def search(self) -> Measured:
        """The one record that matches is the last of all."""
        topic, _ = self.target.create_topic(6)
        count = 10_000_000 // self.shrink
        self.sdk.run("produce", topic, {"count": count - 1, "size": 200, "keyed": 1})
        produce = self._baton_command("produce", topic, "--key-separator", ":")
        subprocess.run(produce, input=b"needle:needle", stdout=subprocess.DEVNULL, check=True)

        def seconds(flag: str) -> float:
            self.cluster.await_quiet()
            began = time.monotonic()
            if self._baton("search", topic, flag, "needle")["key"] != "needle":
                raise BenchError("the search found another record")
            return time.monotonic() - began

        measured = {
            Figure(f"a key among {count:,} records", "s"): seconds("--key"),
            Figure("text in a value", "s"): seconds("--contains"),
        }
        self._drop_from_page_cache(topic)
        return measured | {Figure("a key, from the disk", "s"): seconds("--key")}

    def export(self) -> Measured:
        measured = {}
        for count in (500_000 // self.shrink, 5_000_000 // self.shrink):
            source, copy = self.target.create_topic(6)[0], self.target.create_topic(6)[0]
            self.sdk.run("produce", source, {"count": count, "size": 200, "keyed": 1})
            export = self._baton_command("consume", source, "--until-end")
            load = self._baton_command("produce", copy, "--format", "json", "--keep-partitions")
            with (
                subprocess.Popen(export, stdout=subprocess.PIPE) as first,
                subprocess.Popen(load, stdin=first.stdout, stdout=subprocess.DEVNULL) as second,
            ):
                for name, process in {"export": first, "import": second}.items():
                    peak_kib = os.wait4(process.pid, 0)[2].ru_maxrss
                    measured[Figure(f"peak memory to {name} {count:,} records", "MiB")] = peak_kib / 1024
            self.sdk.read_back(copy, count)
        return measured

    def http(self) -> Measured:
        options = {"ms": 2000 // self.shrink, "size": 200, "clients": CLIENTS, "keyed": 1, "linger.ms": 0}
        doors = {"Kafka's wire": self.target, "HTTP": replace(self.target, client="http")}
        rounds: dict[str, list[float]] = {name: [] for name in doors}
        for _ in range(5):
            for name, target in doors.items():
                with self.target.topic(6) as topic:
                    outcome = target.run("requests", topic, options)
                    self.sdk.read_back(topic, outcome.records + CLIENTS)
                rounds[name].append(outcome.per_second("records"))
        return {
            Figure(f"{CLIENTS} writers on {name}", "calls/s", more_is_better=True): statistics.median(rates)
            for name, rates in rounds.items()
        }

    def threads(self) -> Measured:
        return measure_threads(self.target, self.shrink)

    def _drop_from_page_cache(self, topic: str) -> None:
        for segment in self.cluster.folder.glob(f"*/logs/{topic}/**/*.log"):
            with segment.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def _idle_percent(self) -> float:
        time.sleep(CHECKPOINT_SECONDS / self.shrink)
        before, idle_seconds = self.cluster.cpu_seconds(), 30 / self.shrink
        time.sleep(idle_seconds)
        return 100 * (self.cluster.cpu_seconds() - before) / idle_seconds

    def _baton_command(self, *words: str) -> list[str]:
        program = str(self.target.program.with_name("baton"))
        return [program, "--json", "-b", clusters.loopback(self.cluster.grpc_ports), *words]

    def _baton(self, *words: str) -> dict[str, object]:
        return dict(
            json.loads(subprocess.run(self._baton_command(*words), stdout=subprocess.PIPE, check=True).stdout)
        )

    def _growth(self, what: str, amount: int, grow: Callable[[int, int], None]) -> Measured:
        """`grow(before, after)` takes the node from one amount to the next."""
        measured = {Figure("memory with none", "MiB"): self.cluster.memory_mib()}
        amount //= self.shrink
        for before, after in [(0, amount), (amount, 10 * amount)]:
            grow(before, after)
            measured[Figure(f"memory with {after:,} {what}", "MiB")] = self.cluster.memory_mib()
        return measured

    @contextlib.contextmanager
    def _replaying(self, topic: str, options: Options) -> Iterator[None]:
        """Reads the topic from the disk. The client only gets idle cores, as if it ran on another machine."""
        self._drop_from_page_cache(topic)
        command = ["chrt", "--idle", "0", *self.sdk.command("consume", topic, options)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as reader:
            try:
                yield
                if reader.poll() is not None and self.shrink == 1:
                    raise BenchError("the replay ended before the measurement did")
            finally:
                reader.kill()


CASES = {
    case.__name__: case
    for case in (
        Node.partitions,
        Node.data,
        Node.connections,
        Node.groups,
        Node.heartbeats,
        Node.backlog,
        Node.queues,
        Node.replay,
        Node.search,
        Node.export,
        Node.http,
        Node.threads,
    )
}


def main() -> None:
    parser = new_parser("scale", __doc__, CASES)
    parser.add_argument("--shrink", type=at_least(1), default=1, choices=[1, 10, 100], help="for a quick try")
    options = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    report = Report(["Baton"])
    with scratch_folder(options.out) as folder:
        for case in options.cases or CASES:
            say(f"measuring {case}")
            launcher = ["prlimit", f"--nofile={OPEN_FILES}"] if case == "partitions" else []
            with clusters.baton(folder / case, options.bin / "batond", 1, {}, launcher) as cluster:
                node = Node(Target(cluster, options.bin / "load_benchmark"), options.shrink)
                report.add(f"{case}:", "Baton", CASES[case](node))
    report.publish(options.out / "scale.json")


if __name__ == "__main__":
    run_main(main)
