#!/usr/bin/env python3
"""Runs clang-tidy on files of the project in the current folder, skipping those that passed before.

A pass is remembered under a hash of what could change it: the source, the project's and generated headers
that it includes, the flags, .clang-tidy and clang-tidy's version. Neither the checkout's path nor the CMake
preset is part of that, so they all share one cache.

Most of the time goes on headers, so the files of one target that need checking are checked in one
run, as the release build compiles them.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# 22 passes over system headers, which saves much of the time. Not every system offers it.
CLANG_TIDY = shutil.which("clang-tidy-22") or "clang-tidy-19"
INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
OBJECT_FOLDER = re.compile(r" -o (\S+?\.dir)/")


@dataclass(frozen=True)
class Flags:
    """The part of a compile command that decides what the code means, which every preset shares."""

    options: tuple[str, ...]
    include_dirs: tuple[Path, ...]
    system_include_dirs: tuple[Path, ...]

    @staticmethod
    def parse(command: str) -> "Flags":
        options, include_dirs, system_include_dirs = [], [], []
        words = iter(shlex.split(command))
        for word in words:
            if word == "-isystem":
                system_include_dirs.append(Path(next(words)))
            elif word.startswith("-I"):
                include_dirs.append(Path(word.removeprefix("-I")))
            elif word.startswith(("-D", "-std=")) and word != "-DNDEBUG":
                options.append(word)
        return Flags(tuple(options), tuple(include_dirs), tuple(system_include_dirs))

    def arguments(self) -> list[str]:
        return [
            *self.options,
            *(f"-I{folder}" for folder in self.include_dirs),
            *(f"-isystem{folder}" for folder in self.system_include_dirs),
        ]


@functools.cache
def content(file: Path) -> bytes:
    return file.read_bytes()


@functools.cache
def direct_includes(file: Path, search_path: tuple[Path, ...]) -> list[Path]:
    """Ignores #if, so it may find too many; that costs a needless run at worst."""
    found = []
    for name in INCLUDE.findall(content(file)):
        candidates = (folder / name.decode() for folder in (file.parent, *search_path))
        if header := next(filter(Path.is_file, candidates), None):
            found.append(header.resolve())
    return found


class Project:
    def __init__(self, root: Path, build_dir: Path) -> None:
        self.root = root
        self.build_dir = build_dir
        entries = json.loads((build_dir / "compile_commands.json").read_text())
        commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
        self.sources = {
            file: Flags.parse(command)
            for file, command in sorted(commands.items())
            if file.is_file() and not file.is_relative_to(build_dir)
        }
        # CMake gives each target a folder of object files.
        self.object_folders = {
            file: found[1] for file, command in commands.items() if (found := OBJECT_FOLDER.search(command))
        }
        version = subprocess.check_output([CLANG_TIDY, "--version"], text=True)
        self.tool = [re.findall(r"version \S+", version), Path(__file__).read_text()]

    def flags(self, file: Path) -> Flags:
        """A file that no target compiles borrows the flags of its nearest neighbour."""
        if file not in self.sources:
            file = max(self.sources, key=lambda source: len(os.path.commonpath([source, file])))
        return self.sources[file]

    def inputs(self, file: Path) -> list[Path]:
        """The file, then every header of the project or the build that it reaches."""
        flags = self.flags(file)
        search_path = tuple(
            folder
            for folder in flags.include_dirs + flags.system_include_dirs
            if folder.is_relative_to(self.root) or folder.is_relative_to(self.build_dir)
        )
        reached = [file]
        for includer in reached:
            reached.extend(
                header for header in direct_includes(includer, search_path) if header not in reached
            )
        return reached

    def units_covering(self, files: list[Path]) -> list[Path]:
        """The sources among `files`, and for each header that they miss, a source that includes it."""
        units = [file for file in files if file.suffix == ".cc"]
        covered = {header for unit in units for header in self.inputs(unit)}
        for header in files:
            if header not in covered:
                includers = (source for source in self.sources if header in self.inputs(source))
                units.append(next(includers, header))
                covered.update(self.inputs(units[-1]))
        return units

    def batches(self, units: list[Path]) -> list[list[Path]]:
        """Largest first, so that no core is left alone with a long one at the end."""
        batches: dict[object, list[Path]] = {}
        for unit in units:
            batches.setdefault((self.object_folders.get(unit, unit), self.flags(unit)), []).append(unit)
        return sorted(batches.values(), key=len, reverse=True)

    def fingerprint(self, unit: Path) -> str:
        arguments = [self.portable(argument) for argument in self.flags(unit).arguments()]
        configs = [folder / ".clang-tidy" for folder in unit.parents if folder.is_relative_to(self.root)]
        files = [*filter(Path.is_file, configs), *self.inputs(unit)]
        hashes = [(self.portable(str(file)), hashlib.sha256(content(file)).hexdigest()) for file in files]
        return hashlib.sha256(json.dumps([self.tool, arguments, hashes]).encode()).hexdigest()

    def portable(self, text: str) -> str:
        return text.replace(str(self.build_dir), "<build>").replace(str(self.root), "<root>")


def passes(project: Project, batch: list[Path], markers: dict[Path, Path]) -> bool:
    *others, last = batch
    command = [CLANG_TIDY, "--quiet", str(last)]
    command += ["--", "-xc++", "-fno-caret-diagnostics", *project.flags(last).arguments()]
    command += [f"--include={unit}" for unit in others]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode != 0:
        findings = f"{os.path.commonpath(batch)}:\n{result.stdout}{result.stderr}"
        print(findings.replace(f"{project.root}/", ""), flush=True)
        return False
    for unit in batch:
        # A file that was edited meanwhile may have passed in another form than the one that was hashed.
        if all(file.read_bytes() == content(file) for file in project.inputs(unit)):
            markers[unit].touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build-dir", type=Path, required=True)
    parser.add_argument("--cache-dir", type=Path, required=True)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()

    project = Project(Path.cwd(), arguments.build_dir.resolve())
    units = project.units_covering([file.resolve() for file in arguments.files])
    arguments.cache_dir.mkdir(parents=True, exist_ok=True)
    markers = {unit: arguments.cache_dir / project.fingerprint(unit) for unit in units}
    pending = [unit for unit in units if not markers[unit].exists()]
    print(f"clang-tidy: {len(pending)} to check, {len(units) - len(pending)} unchanged", flush=True)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda batch: passes(project, batch, markers), project.batches(pending)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
