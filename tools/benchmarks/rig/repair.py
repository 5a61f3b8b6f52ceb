"""Measures what verifying, scrubbing and catching up cost the clients. docs/performance.md has the method."""

import contextlib
import json
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import clusters
from command_line import absolute, at_least, new_parser, run_main, say, scratch_folder
from loads import Options, Target
from processes import BenchError
from report import Figure, Report
from workloads import Measured

LATENCY_LOAD: Options = {"size": 200, "rate": 2000, "linger.ms": 0}
THIS_BUILD, BASELINE = "Baton", "Without"


@dataclass(frozen=True)
class Bench:
    """Each case compares this build with a baseline that lacks the feature. `shrink` divides every amount."""

    folder: Path
    programs: Path
    baseline: Path | None
    rounds: int
    shrink: int
    report: Report

    def tail(self) -> None:
        def turn(target: Target) -> Measured:
            measured = {}
            for name, load in {
                "2 MB/s": {"size": 200, "rate": 10_000},
                "80 MB/s": {"size": 20_000, "rate": 4000},
            }.items():
                with target.topic(6) as topic:
                    outcome = target.run("latency", topic, {"ms": 2000 // self.shrink, **load})
                measured[Figure(f"at {name}, broker CPU", "s")] = outcome.cpu_seconds
            return measured

        with contextlib.ExitStack() as running:
            targets = {
                name: running.enter_context(self._cluster(name, batond)) for name, batond in self._builds()
            }
            self._take_turns("tail:", targets, turn)

    def scrub(self) -> None:
        def turn(target: Target) -> Measured:
            outcome = target.run("latency", "tail", {"ms": 3000 // self.shrink, **LATENCY_LOAD})
            return {Figure(quantile, "ms"): outcome.reported[quantile] for quantile in ("p50", "p99")}

        batond = self.programs / "batond"
        with (
            self._cluster(BASELINE, batond, settings={"log.scrub.interval.ms": 0}) as quiet,
            self._cluster(THIS_BUILD, batond) as scrubbed,
        ):
            for target in quiet, scrubbed:
                self._baton(target, "topic", "create", "tail", "--partitions=6")
                old_records = {"count": 20_000 * self.rounds // self.shrink}
                replace(target, client="sdk").run("produce", target.create_topic(6)[0], old_records)
            # A new node's first scrub begins after a minute, which a quick try does not wait for.
            while self.shrink == 1 and not self._is_scrubbing(scrubbed):
                time.sleep(0.5)
            self._take_turns("scrub:", {THIS_BUILD: scrubbed, BASELINE: quiet}, turn)
            if self.shrink == 1 and not self._is_scrubbing(scrubbed):
                raise BenchError("the scrub ended before the measurement did")

    def catch_up(self) -> None:
        settings = {"log.retention.check.interval.ms": 500}
        partitions = 1000 // self.shrink
        for name, batond in self._builds():
            with self._cluster(name, batond, nodes=3, settings=settings) as target:
                compacted = ["cleanup.policy=compact", "min.cleanable.dirty.ratio=0", "segment.ms=100"]
                flags = [f"--partitions={partitions}", *(f"--config={setting}" for setting in compacted)]
                self._baton(target, "topic", "create", "compacted", "--replicas=3", *flags)
                tail, _ = target.create_topic(6)
                for _ in range(3):  # The same keys each time, so that compaction leaves gaps.
                    records = {"count": 12 * partitions, "size": 100, "keyed": 1}
                    replace(target, client="sdk").run("produce", "compacted", records)
                    target.cluster.await_quiet(10 / self.shrink)
                wiped = target.cluster.brokers[-1]
                wiped.stop()
                shutil.rmtree(target.cluster.folder / "node-3")
                wiped.start()
                wiped.await_ready()
                outcome = target.run("latency", tail, {"ms": 15_000 // self.shrink, **LATENCY_LOAD})
                measured = {Figure(quantile, "ms"): outcome.reported[quantile] for quantile in ("p99", "max")}
                self.report.add("catch-up:", name, measured)

    def _builds(self) -> list[tuple[str, Path]]:
        return [
            (THIS_BUILD, self.programs / "batond"),
            *([(BASELINE, self.baseline)] if self.baseline else []),
        ]

    @contextlib.contextmanager
    def _cluster(
        self, name: str, batond: Path, nodes: int = 1, settings: clusters.Settings | None = None
    ) -> Iterator[Target]:
        with clusters.baton(self.folder / name, batond, nodes, settings or {}) as cluster:
            yield Target(cluster, self.programs / "load_benchmark")

    def _take_turns(self, case: str, targets: dict[str, Target], turn: Callable[[Target], Measured]) -> None:
        """The others are paused meanwhile, since they share the disk. Each round reverses the order."""
        order = list(targets.items())
        for _ in range(self.rounds):
            for name, target in order:
                with contextlib.ExitStack() as paused:
                    for other in targets.keys() - {name}:
                        paused.enter_context(targets[other].cluster.brokers[0].paused())
                    self.report.add(case, name, turn(target))
            order.reverse()

    def _baton(self, target: Target, *words: str) -> str:
        command = [str(self.programs / "baton"), *words, "-b", clusters.loopback(target.cluster.grpc_ports)]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    def _is_scrubbing(self, target: Target) -> bool:
        return bool(
            json.loads(self._baton(target, "cluster", "status", "--json"))["nodes"][0]["disk"]["scrubbing"]
        )


CASES = {"tail": Bench.tail, "scrub": Bench.scrub, "catch-up": Bench.catch_up}


def main() -> None:
    parser = new_parser("repair", __doc__, CASES)
    parser.add_argument(
        "--baseline", type=absolute, metavar="BATOND", help="an earlier batond to compare with"
    )
    parser.add_argument("--rounds", type=at_least(1), default=10)
    parser.add_argument("--shrink", type=at_least(1), default=1, choices=[1, 10, 100], help="for a quick try")
    options = parser.parse_args()

    report = Report([THIS_BUILD, BASELINE])
    with scratch_folder(options.out) as folder:
        bench = Bench(folder, options.bin, options.baseline, options.rounds, options.shrink, report)
        for case in options.cases or CASES:
            say(f"measuring {case}")
            CASES[case](bench)
    report.publish(options.out / "repair.json")


if __name__ == "__main__":
    run_main(main)
