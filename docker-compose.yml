# Three Baton nodes and three etcd members. docs/cluster.md is the manual.
#
#   docker compose up --wait                                 returns once the cluster takes writes
#   docker compose exec broker-1 baton cluster status        the CLI is in the image
#   docker compose --profile demo up --scale consumer=4      adds a producer and a consumer group
#
# Clients on the host use 127.0.0.1:7092-7094 for gRPC and 127.0.0.1:9092-9094 for Kafka's protocol; set
# BATON_GRPC_PORT_1 to _3 and BATON_KAFKA_PORT_1 to _3 for other ports. Other containers use broker-1 to
# broker-3, on ports 7092 and 9092. The consoles are at http://127.0.0.1:8092-8094, or BATON_HTTP_PORT_1 to _3.
name: baton

# etcd-1 builds the one image that every service runs.
x-service: &service
  image: baton:local
  pull_policy: never
  restart: unless-stopped

x-etcd: &etcd
  <<: *service
  command:
    - etcd
    - --data-dir=/var/lib/baton/etcd
    - --listen-client-urls=http://0.0.0.0:2379
    - --listen-peer-urls=http://0.0.0.0:2380
    # A member reads these two only while its volume is empty.
    - --initial-cluster=etcd-1=http://etcd-1:2380,etcd-2=http://etcd-2:2380,etcd-3=http://etcd-3:2380
    - --initial-cluster-state=${BATON_ETCD_STATE:-new}
    - --auto-compaction-retention=1h
    - --pre-vote=true
    - --logger=zap
    - --log-level=warn
  # Members that stop together wait in vain for each other to take the lead. etcd loses nothing when it is killed.
  stop_grace_period: 1s
  healthcheck:
    test: [CMD, etcdctl, endpoint, health]
    interval: 3s
    timeout: 10s
    start_period: 1m

# etcd 3.4 starts on arm64 only with this. Elsewhere it has no effect.
x-etcd-environment: &etcd-environment
  ETCD_UNSUPPORTED_ARCH: arm64

x-broker: &broker
  <<: *service
  # A client reconnects to the address that its listener advertises, so the host needs listeners of its own.
  command:
    - batond
    - --data-dir=/var/lib/baton/data
    - --etcd=etcd-1:2379,etcd-2:2379,etcd-3:2379
    - --grpc-listen=0.0.0.0:7092
    - --grpc-listen=host=0.0.0.0:17092
    - --kafka-listen=0.0.0.0:9092
    - --kafka-listen=host=0.0.0.0:19092
    - --http-listen=0.0.0.0:8092
    # Nobody logs in here, so whoever reaches a port can do anything. That is only the host, since the ports are
    # published on 127.0.0.1, and the containers on this network. Before opening more, see docs/security.md.
    - --set=allow.remote.unauthenticated=true
  # This also stops the brokers first, while etcd can still record their hand-over.
  depends_on:
    etcd-1: &healthy {condition: service_healthy}
    etcd-2: *healthy
    etcd-3: *healthy
  stop_grace_period: 1m
  # This node answers and every partition takes writes. The loss of another node does not fail it.
  healthcheck:
    test: [CMD, baton, cluster, status, --check]
    interval: 3s
    timeout: 10s
    start_period: 5m

x-demo: &demo
  <<: *service
  profiles: [demo]
  environment:
    BATON_BROKERS: broker-1:7092,broker-2:7092,broker-3:7092
  depends_on: {broker-1: *healthy, broker-2: *healthy, broker-3: *healthy}

services:
  etcd-1:
    <<: *etcd
    build:
      context: .
      args:
        BASE_IMAGE: ${BATON_BASE_IMAGE:-debian:bookworm-slim}
    environment:
      <<: *etcd-environment
      ETCD_NAME: etcd-1
      ETCD_ADVERTISE_CLIENT_URLS: http://etcd-1:2379
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://etcd-1:2380
    volumes: ["etcd-1:/var/lib/baton"]

  etcd-2:
    <<: *etcd
    environment:
      <<: *etcd-environment
      ETCD_NAME: etcd-2
      ETCD_ADVERTISE_CLIENT_URLS: http://etcd-2:2379
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://etcd-2:2380
    volumes: ["etcd-2:/var/lib/baton"]

  etcd-3:
    <<: *etcd
    environment:
      <<: *etcd-environment
      ETCD_NAME: etcd-3
      ETCD_ADVERTISE_CLIENT_URLS: http://etcd-3:2379
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://etcd-3:2380
    volumes: ["etcd-3:/var/lib/baton"]

  broker-1:
    <<: *broker
    environment:
      BATON_NODE_ID: 1
      BATON_GRPC_ADVERTISE: broker-1:7092,host=127.0.0.1:${BATON_GRPC_PORT_1:-7092}
      BATON_KAFKA_ADVERTISE: broker-1:9092,host=127.0.0.1:${BATON_KAFKA_PORT_1:-9092}
    ports:
      - 127.0.0.1:${BATON_GRPC_PORT_1:-7092}:17092
      - 127.0.0.1:${BATON_KAFKA_PORT_1:-9092}:19092
      - 127.0.0.1:${BATON_HTTP_PORT_1:-8092}:8092
    volumes: ["broker-1:/var/lib/baton"]

  broker-2:
    <<: *broker
    environment:
      BATON_NODE_ID: 2
      BATON_GRPC_ADVERTISE: broker-2:7092,host=127.0.0.1:${BATON_GRPC_PORT_2:-7093}
      BATON_KAFKA_ADVERTISE: broker-2:9092,host=127.0.0.1:${BATON_KAFKA_PORT_2:-9093}
    ports:
      - 127.0.0.1:${BATON_GRPC_PORT_2:-7093}:17092
      - 127.0.0.1:${BATON_KAFKA_PORT_2:-9093}:19092
      - 127.0.0.1:${BATON_HTTP_PORT_2:-8093}:8092
    volumes: ["broker-2:/var/lib/baton"]

  broker-3:
    <<: *broker
    environment:
      BATON_NODE_ID: 3
      BATON_GRPC_ADVERTISE: broker-3:7092,host=127.0.0.1:${BATON_GRPC_PORT_3:-7094}
      BATON_KAFKA_ADVERTISE: broker-3:9092,host=127.0.0.1:${BATON_KAFKA_PORT_3:-9094}
    ports:
      - 127.0.0.1:${BATON_GRPC_PORT_3:-7094}:17092
      - 127.0.0.1:${BATON_KAFKA_PORT_3:-9094}:19092
      - 127.0.0.1:${BATON_HTTP_PORT_3:-8094}:8092
    volumes: ["broker-3:/var/lib/baton"]

  producer:
    <<: *demo
    command:
      - bash
      - -c
      - |
        orders() { for ((n = 1; ; n++)); do echo "customer-$$((n % 100)):order $$n"; sleep 0.2; done; }
        exec baton produce demo --key-separator : < <(orders)

  consumer:
    <<: *demo
    command: [baton, consume, demo, --group, demo, --key-separator, ": "]

volumes: {etcd-1: {}, etcd-2: {}, etcd-3: {}, broker-1: {}, broker-2: {}, broker-3: {}}
