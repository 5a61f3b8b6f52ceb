"""What the benchmarks in this folder share as commands."""

import argparse
import contextlib
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from processes import BenchError

BUILD = Path(__file__).resolve().parents[3] / "build"


def absolute(text: str) -> Path:
    return Path(text).resolve()


def at_least(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} up")
        return int(text)

    return parse


def new_parser(name: str, description: str | None, cases: Collection[str]) -> argparse.ArgumentParser:
    def case(text: str) -> str:
        if text not in cases:
            raise argparse.ArgumentTypeError(f"{text!r} is none of: {', '.join(cases)}")
        return text

    parser = argparse.ArgumentParser(f"tools/bench {name}", description=description)
    parser.add_argument(
        "cases", nargs="*", type=case, metavar="CASE", help=f"{', '.join(cases)}; all by default"
    )
    parser.add_argument("--bin", type=absolute, default=BUILD / "bin", help="the folder of the programs")
    parser.add_argument(
        "--out",
        type=absolute,
        default=BUILD / "bench",
        help="the folder for the results, and meanwhile for the data: choose the disk to measure",
    )
    return parser


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextlib.contextmanager
def scratch_folder(out: Path) -> Iterator[Path]:
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="data-", dir=out) as folder:
        yield Path(folder)


def run_main(main: Callable[[], None]) -> None:
    """Cleans up after a signal too, and ends with one message instead of a traceback."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except (BenchError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")
