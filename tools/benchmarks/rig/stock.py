"""Times rebalances of Kafka's own clients on Baton and on Kafka. docs/performance.md has the method."""

import contextlib
import os
import random
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import clusters
from command_line import at_least, new_parser, run_main, say, scratch_folder
from loads import Target
from processes import PATIENCE_SECONDS, BenchError
from report import Figure, Report

PREPARE = Path(__file__).resolve().parents[3] / "tests/interop/drivers/prepare"
PARTITIONS = 48
DEFAULT_HEARTBEAT_MS = 3000


@dataclass(frozen=True)
class Case:
    assignor: str
    coordinator_assigns: bool = False  # Only Baton can.


CASES = {
    "eager": Case("range"),
    "cooperative": Case("cooperative-sticky"),
    "kip-848": Case("uniform"),
    "assigned": Case("range", coordinator_assigns=True),
}


def driver_of(client: str) -> list[str]:
    return subprocess.run(
        [PREPARE, client], stdout=subprocess.PIPE, text=True, check=True
    ).stdout.splitlines()


def wait_for(what: str, holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            raise BenchError(f"gave up waiting for {what}")
        time.sleep(0.01)


class Member:
    """A consumer in a process of its own, which leaves its group when its input ends."""

    def __init__(self, command: Sequence[str]) -> None:
        self.owned: set[str] = set()
        self.moves: list[tuple[float, bool, str]] = []  # When, whether it was assigned, and the partition.
        self.records: list[tuple[str, ...]] = []
        environment = os.environ | {"DRIVER_HEARTBEAT_MS": str(DEFAULT_HEARTBEAT_MS)}
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
        )
        threading.Thread(target=self._listen, daemon=True).start()

    def leave(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        if self._process.wait(PATIENCE_SECONDS) != 0:
            raise BenchError("a member has failed")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _listen(self) -> None:
        for line in self._process.stdout or ():
            event, *words = line.split()
            if event == "record":
                self.records.append(tuple(words[:2]))
                continue
            self.moves += [(time.monotonic(), event == "assigned", partition) for partition in words]
            self.owned = self.owned | set(words) if event == "assigned" else self.owned - set(words)


class Group:
    """Members that read a new topic, whose name is also the group's."""

    def __init__(self, target: Target, client: str, assignor: str) -> None:
        self.name, _ = target.create_topic(PARTITIONS)
        self._address = clusters.loopback(target.cluster.kafka_ports)
        self._command = [
            *driver_of(client),
            "consume",
            self._address,
            self.name,
            self.name,
            assignor,
            "member",
        ]
        self._running: list[Member] = []
        self._all: list[Member] = []
        self._sent = 0

    def close(self) -> None:
        for member in self._all:
            member.kill()

    def join(self) -> None:
        self._running.append(Member(self._command))
        self._all.append(self._running[-1])

    def leave(self) -> None:
        self._running.pop(0).leave()

    def is_balanced(self) -> bool:
        sizes = [len(member.owned) for member in self._running]
        covered = set().union(*(member.owned for member in self._running))
        return max(sizes) - min(sizes) <= 1 and len(covered) == sum(sizes) == PARTITIONS

    def time(self, change: Callable[[], None]) -> dict[Figure, float]:
        began = time.monotonic()
        change()
        wait_for("the group to settle", self.is_balanced)
        moves = sorted(move for member in self._all for move in member.moves if move[0] > began)
        stopped: dict[str, float] = {}
        idle = 0.0
        for at, is_assigned, partition in moves:
            if is_assigned:
                idle = max(idle, at - stopped.get(partition, at))
            else:
                stopped[partition] = at
        return {
            Figure(f"{change.__name__}: settled", "ms"): 1000 * (moves[-1][0] - began),
            Figure(f"{change.__name__}: longest idle", "ms"): 1000 * idle,
            Figure(f"{change.__name__}: stopped", "partitions"): len(stopped),
        }

    @contextlib.contextmanager
    def fed(self) -> Iterator[None]:
        """Records keep coming, so that the members have something to commit."""
        command, ended = (
            [*driver_of("confluent-kafka"), "produce", self._address, self.name, "none"],
            threading.Event(),
        )
        lines = [f"{key} value\n" for key in range(20 * PARTITIONS)]

        def feed() -> None:
            while not ended.wait(1):
                subprocess.run(command, input="".join(lines), text=True, check=True)
                self._sent += len(lines)

        with ThreadPoolExecutor() as pool:
            feeder = pool.submit(feed)
            try:
                yield
            finally:
                ended.set()
            feeder.result()

    def count_repeats(self) -> int:
        """Fails unless every record has been read."""
        wait_for(
            "every record", lambda: len({r for member in self._all for r in member.records}) == self._sent
        )
        return sum(len(member.records) for member in self._all) - self._sent


def measure(group: Group, members: int, rounds: int) -> Iterator[dict[Figure, float]]:
    # Real members' heartbeats and commits are out of step with each other, and with the changes.
    for _ in range(members):
        group.join()
        time.sleep(random.uniform(0, 0.8))
    wait_for("the group to form", group.is_balanced)
    with group.fed():
        for change in [group.join, group.leave] * rounds:
            time.sleep(random.uniform(3, 6))
            yield group.time(change)
    yield {Figure("repeated", "records"): group.count_repeats()}


def main() -> None:
    parser = new_parser("rebalance stock", __doc__, CASES)
    parser.add_argument(
        "--client", default="confluent-kafka", choices=["confluent-kafka", "java", "franz-go"]
    )
    parser.add_argument("--members", type=at_least(1), default=12)
    parser.add_argument("--rounds", type=at_least(1), default=7, help="of one join and one leave")
    options = parser.parse_args()
    if options.members >= PARTITIONS:
        parser.error(f"--members must be under {PARTITIONS}, or a newcomer would get no partition")

    report = Report(["Kafka", "Baton"])
    with scratch_folder(options.out) as folder:
        for contender in report.contenders:
            cluster = (
                clusters.kafka(folder / contender, 1, {})
                if contender == "Kafka"
                else clusters.baton(folder / contender, options.bin / "batond", 1, {})
            )
            with cluster:
                for name in options.cases or CASES:
                    if CASES[name].coordinator_assigns and contender == "Kafka":
                        continue
                    say(f"measuring {name} on {contender}")
                    target = Target(cluster, options.bin / "load_benchmark")
                    with contextlib.closing(Group(target, options.client, CASES[name].assignor)) as group:
                        if CASES[name].coordinator_assigns:
                            baton = [options.bin / "baton", "-b", clusters.loopback(cluster.grpc_ports)]
                            setting = ["group", "configure", group.name, "-c", "consumer.assignor=sticky"]
                            subprocess.run([*baton, *setting], stdout=subprocess.DEVNULL, check=True)
                        for figures in measure(group, options.members, options.rounds):
                            report.add(name, contender, figures)
    report.publish(options.out / f"stock-{options.client}.json")


if __name__ == "__main__":
    run_main(main)
