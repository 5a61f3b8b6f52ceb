import logging
import os
import sys

import lines
from kafka import ConsumerRebalanceListener, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.coordinator.assignors.range import RangePartitionAssignor

ASSIGNORS = {"range": RangePartitionAssignor, "cooperative-sticky": CooperativeStickyAssignor}


class Reporter(ConsumerRebalanceListener):
    def on_partitions_assigned(self, assigned):
        lines.report_partitions("assigned", assigned)

    def on_partitions_revoked(self, revoked):
        lines.report_partitions("revoked", revoked)

    def on_partitions_lost(self, lost):
        lines.report_partitions("lost", lost)


def produce(broker, topic, codec):
    producer = KafkaProducer(bootstrap_servers=broker, compression_type=None if codec == "none" else codec)
    headers = [("codec", codec.encode())]
    sent = [producer.send(topic, value, key, headers) for key, value in lines.input_records()]
    for future in sent:
        future.get()
    producer.close()


def trickle(broker, topic):
    producer = KafkaProducer(bootstrap_servers=broker, enable_idempotence=True)
    for line in sys.stdin.buffer:
        producer.send(topic, line.strip()).get()
    producer.close()


def transact(broker, topic, transactional_id):
    producer = KafkaProducer(bootstrap_servers=broker, transactional_id=transactional_id)

    def offset(group, number):
        producer.send_offsets_to_transaction(
            {TopicPartition(topic, 0): OffsetAndMetadata(int(number), "", -1)}, group
        )

    producer.init_transactions()
    lines.answer_calls(
        begin=producer.begin_transaction,
        commit=producer.commit_transaction,
        abort=producer.abort_transaction,
        send=lambda value: producer.send(topic, value.encode(), partition=0).get(),
        offset=offset,
    )


def read(broker, topic):
    consumer = KafkaConsumer(
        bootstrap_servers=broker, isolation_level="read_committed", auto_offset_reset="earliest"
    )
    consumer.assign([TopicPartition(topic, 0)])
    lines.report_until_end(record.value for record in consumer)
    consumer.close()


def keep_finished_joins(coordinator):
    """kafka-python drops a join that ends between two polls, and so causes a rebalance on any broker."""
    join, complete = coordinator._do_join_and_sync_async, coordinator._on_join_complete_async
    kept = []

    async def join_once():
        if not kept:
            kept.append(await join())
        return kept[0]

    async def use_join(*outcome):
        kept.clear()
        await complete(*outcome)

    coordinator._do_join_and_sync_async, coordinator._on_join_complete_async = join_once, use_join


def consume(broker, topic, group, assignor, client_id):
    consumer = KafkaConsumer(
        bootstrap_servers=broker,
        group_id=group,
        client_id=client_id,
        partition_assignment_strategy=[ASSIGNORS[assignor]],
        auto_offset_reset="earliest",
        heartbeat_interval_ms=lines.HEARTBEAT_MS,
        fetch_max_wait_ms=100,
    )
    if "DRIVER_KEEPS_JOINS" in os.environ:
        keep_finished_joins(consumer._coordinator)
    consumer.subscribe([topic], listener=Reporter())
    ended = lines.end_of_input()
    while not ended.is_set():
        for records in consumer.poll(timeout_ms=100).values():
            for record in records:
                lines.report_record(record.partition, record.offset, record.key, record.value, record.headers)
    consumer.close()


logging.basicConfig(level=logging.WARNING)
lines.run(produce, trickle, transact, read, consume)
