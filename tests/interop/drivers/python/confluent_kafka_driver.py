import sys
import time

import lines
from confluent_kafka import (
    OFFSET_BEGINNING,
    AcknowledgeType,
    Consumer,
    KafkaException,
    Producer,
    ShareConsumer,
    TopicPartition,
)


def on_delivery(error, _message):
    if error:
        raise KafkaException(error)


def produce(broker, topic, codec):
    producer = Producer({"bootstrap.servers": broker, "compression.type": codec, "enable.idempotence": True})
    for key, value in lines.input_records():
        producer.produce(topic, value, key, headers={"codec": codec}, on_delivery=on_delivery)
    producer.flush()


def trickle(broker, topic):
    producer = Producer({"bootstrap.servers": broker, "enable.idempotence": True})
    for line in sys.stdin:
        producer.produce(topic, line.strip(), on_delivery=on_delivery)
        producer.flush()


def transact(broker, topic, transactional_id):
    producer = Producer({"bootstrap.servers": broker, "transactional.id": transactional_id})

    def send(value):
        producer.produce(topic, value, partition=0, on_delivery=on_delivery)
        producer.flush()

    def offset(group, number):
        outsider = Consumer({"group.id": group}).consumer_group_metadata()
        producer.send_offsets_to_transaction([TopicPartition(topic, 0, int(number))], outsider)

    producer.init_transactions()
    lines.answer_calls(
        begin=producer.begin_transaction,
        commit=producer.commit_transaction,
        abort=producer.abort_transaction,
        send=send,
        offset=offset,
    )


def read(broker, topic):
    consumer = Consumer({"bootstrap.servers": broker, "group.id": "unused", "enable.auto.commit": False})
    consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
    lines.report_until_end(record.value() for record in iter(consumer.poll, None))
    consumer.close()


def consume(broker, topic, group, assignor, client_id):
    def reporter(event):
        return lambda _consumer, partitions: lines.report_partitions(event, partitions)

    classic = {"partition.assignment.strategy": assignor, "heartbeat.interval.ms": lines.HEARTBEAT_MS}
    consumer = Consumer(
        {
            "bootstrap.servers": broker,
            "group.id": group,
            "client.id": client_id,
            "auto.offset.reset": "earliest",
            "fetch.wait.max.ms": 100,
            **({"group.protocol": "consumer"} if assignor == "uniform" else classic),
        }
    )
    consumer.subscribe(
        [topic], on_assign=reporter("assigned"), on_revoke=reporter("revoked"), on_lost=reporter("lost")
    )
    ended = lines.end_of_input()
    while not ended.is_set():
        record = consumer.poll(0.1)
        if record is None:
            continue
        if record.error():
            raise KafkaException(record.error())
        lines.report_record(
            record.partition(), record.offset(), record.key(), record.value(), record.headers()
        )
    consumer.close()


def work(broker, topic, queue):
    settings = {"bootstrap.servers": broker, "group.id": queue, "share.acknowledgement.mode": "explicit"}
    ended = lines.end_of_input()
    with ShareConsumer(settings) as worker:
        worker.subscribe([topic])
        while not ended.is_set():
            for job in worker.poll(0.1):
                if job.error():
                    raise KafkaException(job.error())
                key, value = job.key().decode(), job.value().decode()
                print(key, value, job.delivery_count(), time.time_ns() // 1_000_000, flush=True)
                worker.acknowledge(
                    job, AcknowledgeType.RELEASE if value == "fail" else AcknowledgeType.ACCEPT
                )


lines.run(produce, trickle, transact, read, consume, work)
