"""A classic member that is only a socket, so that one process can run thousands."""

import select
import socket
import struct

from processes import PATIENCE_SECONDS, BenchError

JOIN_GROUP, HEARTBEAT, SYNC_GROUP, API_VERSIONS = 11, 12, 14, 18
SESSION_MS = 300_000


def _string(text: bytes) -> bytes:
    return struct.pack("!h", len(text)) + text


def _compact_string(text: bytes) -> bytes:
    return bytes([len(text) + 1]) + text


def _frame(key: int, version: int, body: bytes) -> bytes:
    request = struct.pack("!hhi", key, version, 0) + _string(b"") + body
    return struct.pack("!i", len(request)) + request


class BareMember:
    """The only member of its group. It says that it is librdkafka, and asks to join at once."""

    def __init__(self, port: int, group: str) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port), timeout=PATIENCE_SECONDS)
        self._group = _string(group.encode())
        self._caller = b""
        no_tags = b"\0"
        software = no_tags + _compact_string(b"librdkafka") + _compact_string(b"2.0.0") + no_tags
        protocols = struct.pack("!i", 1) + _string(b"any") + struct.pack("!i", 0)
        join = self._group + struct.pack("!i", SESSION_MS) + _string(b"") + _string(b"bench") + protocols
        self._socket.sendall(_frame(API_VERSIONS, 3, software) + _frame(JOIN_GROUP, 0, join))

    def close(self) -> None:
        self._socket.close()

    def await_join(self) -> None:
        self.await_answer()
        answer = self.await_answer()
        generation, leader_at = answer[:4], 4 + len(_string(b"any"))
        (size,) = struct.unpack_from("!h", answer, leader_at)
        self._caller = self._group + generation + answer[leader_at : leader_at + 2 + size]

    def sync_and_heartbeat(self) -> None:
        sync = _frame(SYNC_GROUP, 0, self._caller + struct.pack("!i", 0))
        self._socket.sendall(sync + _frame(HEARTBEAT, 0, self._caller))

    def await_answer(self) -> bytes:
        """What follows the error code, which must be 0."""
        (size,) = struct.unpack("!i", self._socket.recv(4, socket.MSG_WAITALL))
        answer = self._socket.recv(size, socket.MSG_WAITALL)
        if error := struct.unpack_from("!ih", answer)[1]:
            raise BenchError(f"a member got error {error}")
        return answer[6:]

    def has_answer(self) -> bool:
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        return bool(poller.poll(0))
