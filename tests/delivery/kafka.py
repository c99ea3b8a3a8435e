"""librdkafka's own mock broker, which speaks the wire protocol on loopback."""

import contextlib
import json

from confluent_kafka import Consumer, Producer, TopicPartition


@contextlib.contextmanager
def running_broker():
    client = Producer({"test.mock.num.brokers": 1, "log_level": 0})  # the broker lives as long as this does
    [node] = client.list_topics(timeout=30).brokers.values()
    yield f"{node.host}:{node.port}"


def kafka(servers, **config):
    return {"type": "kafka", "topic": "lineage", "config": {"bootstrap.servers": servers, **config}}


def events_by_key(servers):
    found = {}
    with contextlib.closing(Consumer({"bootstrap.servers": servers, "group.id": "test"})) as consumer:
        partitions = [TopicPartition("lineage", n, 0) for n in consumer.list_topics().topics["lineage"].partitions]
        count = sum(consumer.get_watermark_offsets(partition)[1] for partition in partitions)
        consumer.assign(partitions)
        for message in consumer.consume(count, timeout=30):
            found.setdefault(message.key().decode(), []).append(json.loads(message.value()))
    return found
