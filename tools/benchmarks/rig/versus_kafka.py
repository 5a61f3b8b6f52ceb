"""Runs Baton and Apache Kafka in turns under the same load. docs/performance.md has the method."""

import argparse
import contextlib
import json
from dataclasses import replace
from pathlib import Path

import clusters
from chart import chart
from command_line import at_least, new_parser, run_main, say, scratch_folder
from loads import Target
from processes import BenchError
from report import Report, machine, number
from workloads import BATON_WORKLOADS, PLAIN_TEXT_WORKLOADS, SDK_WORKLOADS, WORKLOADS, Measured, footprint

CASES = [*WORKLOADS, "footprint"]


def parse_arguments() -> argparse.Namespace:
    parser = new_parser("kafka", __doc__, CASES)
    parser.add_argument("--nodes", type=int, choices=[1, 3], default=1, help="and as many replicas")
    parser.add_argument("--tls", action="store_true", help="for the clients, and between the nodes")
    parser.add_argument("--rounds", type=at_least(1), default=5)
    parser.add_argument(
        "--warm-ups", type=at_least(0), default=2, help="rounds for the JVM that do not count"
    )
    parser.add_argument("--ms", type=at_least(1), default=2000, help="how long each load lasts")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="leave out the columns whose names lack it"
    )
    return parser.parse_args()


def start_contenders(
    options: argparse.Namespace, folder: Path, stack: contextlib.ExitStack
) -> dict[str, Target]:
    program, contenders = options.bin / "load_benchmark", {}
    is_basic = options.nodes == 1 and not options.tls
    flushing = {"Kafka flush": {"log.flush.interval.messages": 1}} if is_basic else {}
    for name, settings in {"Kafka": {}, **flushing}.items():
        if options.only in name:
            say(f"starting {name}")
            cluster = clusters.kafka(folder / name, options.nodes, settings, tls=options.tls)
            contenders[name] = Target(stack.enter_context(cluster), program)
    setups = {f"Baton {durability}": (options.nodes, durability) for durability in ("os", "sync")}
    if options.nodes > 1:
        setups["Baton sync, 1 node"] = (1, "sync")
    for name, (nodes, durability) in setups.items():
        cluster = clusters.baton(
            folder / name, options.bin / "batond", nodes, {"durability": durability}, tls=options.tls
        )
        contenders[name] = Target(stack.enter_context(cluster), program)
    if is_basic:
        through_sdk = {name: target for name, target in contenders.items() if target.cluster.grpc_ports}
        contenders |= {f"{name}, SDK": replace(target, client="sdk") for name, target in through_sdk.items()}
    return {name: target for name, target in contenders.items() if options.only in name}


def show(turn: str, contender: str, measured: Measured) -> None:
    figures = (f"{figure.name} {number(value)} {figure.unit}".strip() for figure, value in measured.items())
    say(f"{turn}: {contender}: {', '.join(figures)}")


def can_run(target: Target, case: str) -> bool:
    if target.cluster.certificate and case in PLAIN_TEXT_WORKLOADS:
        return False
    if target.client == "sdk":
        return case in SDK_WORKLOADS
    return bool(target.cluster.grpc_ports) or case not in BATON_WORKLOADS


def compare(options: argparse.Namespace, contenders: dict[str, Target]) -> Report:
    report, cases = Report(list(contenders)), options.cases or CASES
    for case in (case for case in WORKLOADS if case in cases):
        entered = [name for name, target in contenders.items() if can_run(target, case)]
        for warm_up in range(1, options.warm_ups + 1):
            for name in (name for name in entered if name.startswith("Kafka")):
                show(f"{case}, warm-up {warm_up}", name, WORKLOADS[case](contenders[name], options.ms))
        for round_number in range(1, options.rounds + 1):
            for name in entered:
                measured = WORKLOADS[case](contenders[name], options.ms)
                show(f"{case}, round {round_number} of {options.rounds}", name, measured)
                report.add(case, name, measured)
    if "footprint" in cases:
        for name in (name for name, target in contenders.items() if target.client != "sdk"):
            measured = footprint(contenders[name])
            show("footprint", name, measured)
            report.add("footprint", name, measured)
            contenders[name].cluster.await_quiet()
    return report


def main() -> None:
    options = parse_arguments()
    with scratch_folder(options.out) as folder, contextlib.ExitStack() as stack:
        contenders = start_contenders(options, folder, stack)
        report = compare(options, contenders)
    if not report.rows:
        raise BenchError(f"no column of these cases has {options.only!r} in its name")
    print(report.table())

    results = options.out / f"kafka-{options.nodes}{'-tls' if options.tls else ''}.json"
    setup = {
        "machine": machine(),
        "nodes": options.nodes,
        "tls": options.tls,
        "load_ms": options.ms,
        "warm_ups": options.warm_ups,
    }
    if any(name.startswith("Kafka") for name in contenders):
        setup["kafka_version"] = clusters.kafka_version()
    results.write_text(json.dumps({**setup, "figures": report.as_json()}, indent=2) + "\n")
    results.with_suffix(".svg").write_text(chart(report))
    say(f"wrote {results} and {results.with_suffix('.svg').name}")


if __name__ == "__main__":
    run_main(main)
