"""Throw-away clusters of Baton or Apache Kafka, on loopback."""

import base64
import hashlib
import os
import shutil
import socket
import ssl
import struct
import subprocess
import sys
import time
import uuid
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Self

from processes import BenchError, Server, free_ports

Settings = Mapping[str, object]

# Those of Kafka's own start script.
JAVA_FLAGS = [
    "-Xms1g",
    "-Xmx1g",
    "-XX:+UseG1GC",
    "-XX:MaxGCPauseMillis=20",
    "-XX:InitiatingHeapOccupancyPercent=35",
    "-XX:+ExplicitGCInvokesConcurrent",
    "-XX:MaxInlineLevel=15",
]


def make_certificate(folder: Path) -> Path:
    """A file with a key, and a certificate for loopback that is its own authority."""
    key, certificate, both = folder / "node.key", folder / "node.crt", folder / "node.pem"
    command = ["openssl", "req", "-x509", "-noenc", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-subj", "/CN=bench", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], capture_output=True, check=True)
    both.write_text(key.read_text() + certificate.read_text())
    return both


def greet(port: int, certificate: Path | None = None) -> socket.socket:
    """A connection on which a Kafka door has answered ApiVersions. Raises OSError otherwise."""
    api_versions, version, correlation_id, no_client_id = 18, 0, 0, -1
    request = struct.pack("!hhih", api_versions, version, correlation_id, no_client_id)
    connection = socket.create_connection(("127.0.0.1", port), timeout=30)
    try:
        if certificate:
            context = ssl.create_default_context(cafile=certificate)
            connection = context.wrap_socket(connection, server_hostname="127.0.0.1")
        connection.sendall(struct.pack("!i", len(request)) + request)
        if not connection.recv(4096):
            raise ConnectionResetError
    except OSError:
        connection.close()
        raise
    return connection


def answers(port: int, certificate: Path | None) -> bool:
    try:
        greet(port, certificate).close()
    except OSError:
        return False
    return True


def loopback(ports: Sequence[int]) -> str:
    return ",".join(f"127.0.0.1:{port}" for port in ports)


class Cluster:
    """Runs inside a `with`, and leaves nothing in its folder."""

    def __init__(
        self,
        folder: Path,
        kafka_ports: Sequence[int],
        grpc_ports: Sequence[int] = (),
        http_ports: Sequence[int] = (),
    ) -> None:
        self.folder = folder
        self.kafka_ports = kafka_ports
        self.grpc_ports = grpc_ports
        self.http_ports = http_ports
        self.brokers: list[Server] = []
        self.helpers: list[Server] = []  # They start first, and count in every figure.
        self.certificate: Path | None = None  # With one, every listener has TLS.
        folder.mkdir(parents=True)

    def __enter__(self) -> Self:
        try:
            self._start(self.helpers)
            self._start(self.brokers)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for server in self.brokers + self.helpers:
            server.kill()
        shutil.rmtree(self.folder)

    def cpu_seconds(self) -> float:
        return sum(server.cpu_seconds() for server in self.brokers + self.helpers)

    def memory_mib(self, field: str = "VmRSS") -> float:
        return sum(server.memory_mib(field) for server in self.brokers + self.helpers)

    def restart_after_kill(self) -> float:
        """Returns the seconds until every broker answers again."""
        for broker in self.brokers:
            broker.kill()
        began = time.monotonic()
        self._start(self.brokers)
        return time.monotonic() - began

    def await_quiet(self, limit_seconds: float = 30) -> None:
        """Lets work that a load has left behind end, so that it does not count against the next one."""
        glance_seconds, quiet_share = 0.2, 0.08 * len(self.brokers)
        deadline = time.monotonic() + limit_seconds
        while time.monotonic() < deadline:
            before = self.cpu_seconds()
            time.sleep(glance_seconds)
            if self.cpu_seconds() - before < glance_seconds * quiet_share:
                break
        os.sync()

    @staticmethod
    def _start(servers: Sequence[Server]) -> None:
        for server in servers:
            server.start()
        for server in servers:
            server.await_ready()


def baton(
    folder: Path,
    batond: Path,
    nodes: int,
    settings: Settings,
    launcher: Sequence[str] = (),
    *,
    tls: bool = False,
) -> Cluster:
    *ports, etcd_port, etcd_peer_port = free_ports(3 * nodes + 2)
    cluster = Cluster(folder, ports[0::3], ports[1::3], ports[2::3])
    if tls:
        cluster.certificate = make_certificate(folder)
        files = {f"ssl.{part}.location": cluster.certificate for part in ("certificate", "key", "ca")}
        settings = {**files, **settings}
    if nodes > 1:
        cluster.helpers.append(etcd(folder, etcd_port, etcd_peer_port))
    for node, (kafka_port, grpc_port, http_port) in enumerate(
        zip(cluster.kafka_ports, cluster.grpc_ports, cluster.http_ports, strict=True), 1
    ):
        command = [*launcher, str(batond), f"--data-dir={folder}/node-{node}"]
        command += [f"--kafka-listen={loopback([kafka_port])}", f"--grpc-listen={loopback([grpc_port])}"]
        command += [f"--http-listen={loopback([http_port])}"]
        command += [f"--set={name}={value}" for name, value in settings.items()]
        if nodes > 1:
            command += [f"--node-id={node}", f"--etcd={loopback([etcd_port])}"]
        is_ready = partial(answers, kafka_port, cluster.certificate)
        cluster.brokers.append(Server(command, folder / f"batond-{node}.log", is_ready))
    return cluster


def etcd(folder: Path, port: int, peer_port: int) -> Server:
    clients, peers = f"http://{loopback([port])}", f"http://{loopback([peer_port])}"
    command = ["etcd", f"--data-dir={folder}/etcd", f"--initial-cluster=default={peers}"]
    command += [f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"]
    command += [f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"]
    log = folder / "etcd.log"
    return Server(command, log, lambda: b"ready to serve client requests" in log.read_bytes())


def fetch_kafka(pom_name: str = "pom.xml") -> Path:
    """The folder of the jars that this file names. The first call has Maven fetch them."""
    pom = Path(__file__).with_name(pom_name)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    jars = cache / "baton" / "bench" / hashlib.sha256(pom.read_bytes()).hexdigest()[:12]
    if not jars.exists():
        print(f"fetching Apache Kafka into {jars}", file=sys.stderr)
        unfinished = jars.with_suffix(f".{os.getpid()}")
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
        command = [
            "mvn",
            "--quiet",
            "--batch-mode",
            "--file",
            str(pom),
            goal,
            f"-DoutputDirectory={unfinished}",
        ]
        if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=False).returncode != 0:
            raise BenchError("Maven could not fetch Apache Kafka")
        unfinished.rename(jars)
    return jars


def kafka_version() -> str:
    return next(fetch_kafka().glob("kafka-clients-*.jar")).stem.removeprefix("kafka-clients-")


def java(pom_name: str = "pom.xml") -> list[str]:
    """The start of a command that can use Apache Kafka's classes."""
    jars = fetch_kafka(pom_name)
    return ["java", "-classpath", f"{jars}/*", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]


def kafka(folder: Path, nodes: int, settings: Settings, *, tls: bool = False) -> Cluster:
    """Each node is a broker and a controller."""
    ports = free_ports(2 * nodes)
    cluster, controller_ports = Cluster(folder, ports[:nodes]), ports[nodes:]
    protocol = "SSL" if tls else "PLAINTEXT"
    if tls:
        cluster.certificate = make_certificate(folder)
        stores = {"ssl.keystore.location": "node.pem", "ssl.truststore.location": "node.crt"}
        settings = {"ssl.keystore.type": "PEM", "ssl.truststore.type": "PEM", **stores, **settings}
    cluster_id = base64.urlsafe_b64encode(b"\0" + uuid.uuid4().bytes[1:]).decode().rstrip("=")
    voters = ",".join(f"{node}@{loopback([port])}" for node, port in enumerate(controller_ports, 1))
    for node, (port, controller_port) in enumerate(
        zip(cluster.kafka_ports, controller_ports, strict=True), 1
    ):
        properties = {
            "node.id": node,
            "process.roles": "broker,controller",
            "listeners": f"{protocol}://{loopback([port])},CONTROLLER://{loopback([controller_port])}",
            "listener.security.protocol.map": f"{protocol}:{protocol},CONTROLLER:PLAINTEXT",
            "inter.broker.listener.name": protocol,
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": voters,
            "log.dirs": f"node-{node}",
            "offsets.topic.replication.factor": nodes,
            "transaction.state.log.replication.factor": nodes,
            "share.coordinator.state.topic.replication.factor": nodes,
            "share.coordinator.state.topic.min.isr": nodes // 2 + 1,
            "min.insync.replicas": nodes // 2 + 1,
            "transaction.state.log.min.isr": nodes // 2 + 1,
            # A deleted topic goes at once, and not during somebody else's turn.
            "log.segment.delete.delay.ms": 0,
            "log.initial.task.delay.ms": 0,
            **settings,
        }
        # Paths are relative, so that none has to be written in the syntax of a properties file.
        file, in_folder = f"node-{node}.properties", ["env", f"--chdir={folder}", *java()]
        (folder / file).write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        formatting = [*in_folder, "kafka.tools.StorageTool", "format", "-t", cluster_id, "-c", file]
        subprocess.run(formatting, stdout=subprocess.DEVNULL, check=True)
        command = [*in_folder, *JAVA_FLAGS, "kafka.Kafka", file]
        is_ready = partial(answers, port, cluster.certificate)
        cluster.brokers.append(Server(command, folder / f"kafka-{node}.log", is_ready))
    return cluster
