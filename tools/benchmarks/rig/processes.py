"""Servers as child processes: their lives, and what they use."""

import contextlib
import os
import random
import signal
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

PATIENCE_SECONDS = 180


class BenchError(Exception):
    """A run that gives no figures. Its text is for the user."""


def free_ports(count: int) -> list[int]:
    """From below the range that the kernel hands out, so that they stay free while a server starts."""
    ports: set[int] = set()
    while len(ports) < count:
        port = random.randrange(10_000, 32_768)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports.add(port)
    return list(ports)


class Server:
    """A program that serves until it is killed, which it is at the latest when this process ends."""

    def __init__(self, command: Sequence[str], log: Path, is_ready: Callable[[], bool]) -> None:
        self._command = ["setpriv", "--pdeathsig", "KILL", *command]
        self._log = log
        self._is_ready = is_ready
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def await_ready(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._is_ready():
            if self._running().poll() is not None or time.monotonic() > deadline:
                last_lines = self._log.read_text(errors="replace").splitlines()[-5:]
                raise BenchError("\n".join([f"{self._log.stem} did not start:", *last_lines]))
            time.sleep(0.002)

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def stop(self) -> None:
        self._running().terminate()
        self._running().wait()
        self._process = None

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._running().send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._running().send_signal(signal.SIGCONT)

    def cpu_seconds(self) -> float:
        """Of all its threads, in user space and in the kernel."""
        after_name = self._proc("stat").rsplit(")", 1)[1].split()
        return sum(map(int, after_name[11:13])) / os.sysconf("SC_CLK_TCK")

    def cpu_nanoseconds_by_thread(self) -> Counter[str]:
        """Threads with one name count together."""
        times: Counter[str] = Counter()
        for name, task in self._tasks():
            with contextlib.suppress(OSError):
                times[name] += int((task / "schedstat").read_text().split()[0])
        return times

    def wait_channels(self, thread_name: str) -> list[str]:
        """For each thread of that name, the kernel function in which it sleeps, or else "0"."""
        return [(task / "wchan").read_text() for name, task in self._tasks() if name == thread_name]

    def set_scheduling_policy(self, thread_name: str, policy: int) -> None:
        for name, task in self._tasks():
            if name == thread_name:
                os.sched_setscheduler(int(task.name), policy, os.sched_param(0))

    def _tasks(self) -> Iterator[tuple[str, Path]]:
        """Each thread's name, and its folder in /proc."""
        for task in Path("/proc", str(self._running().pid), "task").iterdir():
            with contextlib.suppress(OSError):
                yield (task / "comm").read_text().strip(), task

    def memory_mib(self, field: str = "VmRSS") -> float:
        """Resident now, or with VmHWM at its peak."""
        return self._status(field) / 1024

    def threads(self) -> int:
        return self._status("Threads")

    def _status(self, field: str) -> int:
        status = dict(line.split(":", 1) for line in self._proc("status").splitlines())
        return int(status[field].split()[0])

    def _running(self) -> subprocess.Popen[bytes]:
        assert self._process, "the server has not been started"
        return self._process

    def _proc(self, name: str) -> str:
        return Path("/proc", str(self._running().pid), name).read_text()
