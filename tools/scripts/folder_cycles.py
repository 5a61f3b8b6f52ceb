#!/usr/bin/env python3
"""Fails if the folders below FOLDER include each other in a cycle. Run it from the repository's root."""

import argparse
import itertools
import re
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def read_includes(top: Path) -> dict[Path, dict[Path, str]]:
    """For each folder, the other folders that it includes, each with one example."""
    includes: dict[Path, dict[Path, str]] = defaultdict(dict)
    for file in sorted(top.rglob("*")):
        # A program's main.cc is in no library, and stands above all of them.
        if file.suffix not in (".h", ".cc") or file.name == "main.cc":
            continue
        for header in map(Path, INCLUDE.findall(file.read_text(encoding="utf-8"))):
            if header.parent != file.parent:
                includes[file.parent].setdefault(header.parent, f"{file} includes {header}")
    return includes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    includes = read_includes(parser.parse_args().folder)
    try:
        TopologicalSorter(includes).prepare()
    except CycleError as error:
        examples = (includes[user][used] for used, user in itertools.pairwise(error.args[1]))
        sys.exit("these folders include each other:\n  " + "\n  ".join(examples))


if __name__ == "__main__":
    main()
