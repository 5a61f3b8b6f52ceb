# One Baton node: `docker compose up --wait`.
#
# Clients on the host use 127.0.0.1:7092 for gRPC and 127.0.0.1:9092 for Kafka's protocol (set
# BATON_GRPC_PORT or BATON_KAFKA_PORT for another port). Other containers use baton:7092 and baton:9092.
# The CLI is in the image: `docker compose exec baton baton topic list`.
name: baton

services:
  baton:
    build:
      context: .
      args:
        BASE_IMAGE: ${BATON_BASE_IMAGE:-debian:bookworm-slim}
    # A client reconnects to the address that its listener advertises, so each side needs its own.
    command:
      - batond
      - --data-dir=/var/lib/baton/data
      - --grpc-listen=0.0.0.0:7092
      - --grpc-advertise=baton:7092
      - --grpc-listen=host=0.0.0.0:17092
      - --grpc-advertise=host=127.0.0.1:${BATON_GRPC_PORT:-7092}
      - --kafka-listen=0.0.0.0:9092
      - --kafka-advertise=baton:9092
      - --kafka-listen=host=0.0.0.0:19092
      - --kafka-advertise=host=127.0.0.1:${BATON_KAFKA_PORT:-9092}
    ports:
      - 127.0.0.1:${BATON_GRPC_PORT:-7092}:17092
      - 127.0.0.1:${BATON_KAFKA_PORT:-9092}:19092
    volumes:
      - data:/var/lib/baton
    restart: unless-stopped
    stop_grace_period: 1m
    # batond opens its ports only after recovery, so an answer means that it takes writes.
    healthcheck:
      test: [CMD, baton, topic, list]
      interval: 5s
      timeout: 5s
      retries: 3
      start_period: 5m

volumes:
  data:
