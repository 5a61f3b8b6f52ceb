"""Collects figures, and gives them as a table or as JSON."""

import json
import os
import platform
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from command_line import say


@dataclass(frozen=True)
class Figure:
    name: str
    unit: str
    more_is_better: bool = False


@dataclass
class Row:
    """One figure of one workload, with each contender's rounds."""

    workload: str
    figure: Figure
    samples: dict[str, list[float]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.workload} {self.figure.name}".strip() + f", {self.figure.unit}"


def number(value: float) -> str:
    """With three significant digits, or more if it is whole."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def summary(values: Sequence[float]) -> str:
    median = number(statistics.median(values))
    return median if len(values) == 1 else f"{median} ({number(min(values))}–{number(max(values))})"


def machine() -> str:
    cpu = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.split(":", 1)[1].strip() for line in cpu if line.startswith("model name")]
    return (
        f"{len(os.sched_getaffinity(0))} × {(models or [platform.machine()])[0]}, Linux {platform.release()}"
    )


class Report:
    def __init__(self, contenders: Sequence[str]) -> None:
        self.contenders = contenders
        self._rows: dict[tuple[str, Figure], Row] = {}

    @property
    def rows(self) -> list[Row]:
        return list(self._rows.values())

    def add(self, workload: str, contender: str, measured: Mapping[Figure, float]) -> None:
        for figure, value in measured.items():
            row = self._rows.setdefault((workload, figure), Row(workload, figure))
            row.samples.setdefault(contender, []).append(value)

    def table(self) -> str:
        """In Markdown."""
        lines = [["Median (least–most)", *self.contenders], ["---"] * (1 + len(self.contenders))]
        for row in self.rows:
            cells = [summary(row.samples[name]) if name in row.samples else "" for name in self.contenders]
            lines.append([row.title, *cells])
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)

    def publish(self, results: Path) -> None:
        """Prints the table, and writes the JSON to that file."""
        print(self.table())
        results.write_text(json.dumps({"machine": machine(), "figures": self.as_json()}, indent=2) + "\n")
        say(f"wrote {results}")

    def as_json(self) -> list[dict[str, object]]:
        return [
            {
                "workload": row.workload,
                "figure": row.figure.name,
                "unit": row.figure.unit,
                "more_is_better": row.figure.more_is_better,
                "results": {
                    contender: {"median": statistics.median(values), "rounds": values}
                    for contender, values in row.samples.items()
                },
            }
            for row in self.rows
        ]
