// The kafkajs driver; tests/interop/driver.h describes its command line and output.
const { createInterface } = require("node:readline");
const { text } = require("node:stream/consumers");
const { CompressionTypes, Kafka, PartitionAssigners, Partitioners, logLevel } = require("kafkajs");

const CODECS = { none: CompressionTypes.None, gzip: CompressionTypes.GZIP };
const ASSIGNORS = { RoundRobinAssigner: PartitionAssigners.roundRobin };

function connect(broker, clientId) {
  return new Kafka({
    brokers: [broker],
    clientId,
    connectionTimeout: 30000,
    logLevel: logLevel.WARN,
    logCreator: () => (entry) => console.error(JSON.stringify(entry.log)),
  });
}

function report(...words) {
  console.log(words.join(" "));
}

async function produce(broker, topic, codec) {
  const messages = (await text(process.stdin))
    .trim()
    .split("\n")
    .map((line) => {
      const [key, value] = line.split(" ");
      return { key, value, headers: { codec } };
    });
  const producer = connect(broker).producer({ createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  await producer.send({ topic, messages, compression: CODECS[codec] });
  await producer.disconnect();
}

async function trickle(broker, topic) {
  const producer = connect(broker).producer({
    createPartitioner: Partitioners.DefaultPartitioner,
    idempotent: true,
  });
  await producer.connect();
  for await (const value of createInterface({ input: process.stdin })) {
    await producer.send({ topic, messages: [{ value }] });
  }
  await producer.disconnect();
}

async function transact(broker, topic, transactionalId) {
  const producer = connect(broker).producer({
    createPartitioner: Partitioners.DefaultPartitioner,
    transactionalId,
    maxInFlightRequests: 1,
    idempotent: true,
  });
  await producer.connect();
  let open;
  const calls = {
    begin: async () => {
      open = await producer.transaction();
    },
    commit: () => open.commit(),
    abort: () => open.abort(),
    send: (value) => open.send({ topic, messages: [{ value, partition: 0 }] }),
    offset: (consumerGroupId, offset) =>
      open.sendOffsets({ consumerGroupId, topics: [{ topic, partitions: [{ partition: 0, offset }] }] }),
  };
  report("ok");
  for await (const line of createInterface({ input: process.stdin })) {
    const [name, ...words] = line.split(" ");
    try {
      await calls[name](...words);
      report("ok");
    } catch (error) {
      report("failed:", error.type, error.message);
    }
  }
  await producer.disconnect();
}

async function read(broker, topic) {
  const consumer = connect(broker).consumer({ groupId: "reader", maxWaitTimeInMs: 100 });
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await new Promise((resolve) => {
    consumer.run({
      eachMessage: async ({ message }) => {
        report(message.value);
        if (String(message.value) === "end") resolve();
      },
    });
  });
  await consumer.disconnect();
}

async function consume(broker, topic, groupId, assignor, clientId) {
  const consumer = connect(broker, clientId).consumer({
    groupId,
    partitionAssigners: [ASSIGNORS[assignor]],
    heartbeatInterval: Number(process.env.DRIVER_HEARTBEAT_MS ?? 100),
    maxWaitTimeInMs: 100,
  });
  // kafkajs announces only whole assignments.
  let owned = [];
  consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
    report("revoked", ...owned);
    owned = payload.memberAssignment[topic] ?? [];
    report("assigned", ...owned);
  });
  consumer.on(consumer.events.CRASH, ({ payload }) => fail(payload.error));
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({
    eachMessage: async ({ partition, message }) => {
      const headers = Object.entries(message.headers).map(([name, value]) => `${name}=${value}`);
      report("record", partition, message.offset, message.key, message.value, headers.join(","));
    },
  });
  await text(process.stdin);
  await consumer.disconnect();
}

function fail(error) {
  console.error(error);
  process.exit(1);
}

const [command, ...operands] = process.argv.slice(2);
({ produce, trickle, transact, read, consume })[command](...operands).catch(fail);
