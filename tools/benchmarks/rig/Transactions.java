import java.util.ArrayList;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsOptions;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * The load of load_benchmark's `transactions`, through a client that has the second version of the protocol.
 *
 * <p>Usage: Transactions.java BROKERS TOPIC CLIENTS VALUE_BYTES MILLISECONDS
 *
 * <p>It warms up for as long as it then measures.
 */
public class Transactions {
  private static final int RECORDS = 10;
  private static final int PARTITIONS = 3;
  private static final long PATIENCE_NANOSECONDS = 60_000_000_000L;

  private final String id;
  private final TopicPartition first;
  private final byte[] value;
  private final KafkaProducer<byte[], byte[]> producer;
  private long count;

  /** The transactional id is also the name of its group. */
  private Transactions(String brokers, String topic, String id, int valueBytes) {
    this.id = id;
    first = new TopicPartition(topic, 0);
    value = new byte[valueBytes];
    Map<String, Object> settings =
        Map.of("bootstrap.servers", brokers, "transactional.id", id, "linger.ms", 0, "metric.reporters", "");
    producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
  }

  /** Returns how many it has committed. */
  @SuppressWarnings("removal") // The constructor is the only way to commit for a group from outside it.
  private long commitFor(long nanoseconds) {
    if (count == 0) producer.initTransactions();
    long before = count;
    long end = System.nanoTime() + nanoseconds;
    do {
      producer.beginTransaction();
      for (int number = 0; number < RECORDS; number++) {
        producer.send(new ProducerRecord<>(first.topic(), number % PARTITIONS, null, value));
      }
      producer.sendOffsetsToTransaction(Map.of(first, new OffsetAndMetadata(++count)), new ConsumerGroupMetadata(id));
      producer.commitTransaction();
    } while (System.nanoTime() < end);
    return count - before;
  }

  /** Kafka may still be writing the last markers, and until then leaves the offset out. */
  private void checkOffset(Admin admin) throws Exception {
    var stable = new ListConsumerGroupOffsetsOptions().requireStable(true);
    long deadline = System.nanoTime() + PATIENCE_NANOSECONDS;
    OffsetAndMetadata stored;
    do {
      stored = admin.listConsumerGroupOffsets(id, stable).partitionsToOffsetAndMetadata().get().get(first);
    } while (stored == null && System.nanoTime() < deadline);
    if (stored == null || stored.offset() != count) {
      throw new IllegalStateException("a group lacks the offset of its last transaction");
    }
  }

  public static void main(String[] args) throws Exception {
    long nanoseconds = Long.parseLong(args[4]) * 1_000_000;
    var clients = new ArrayList<Transactions>();
    while (clients.size() < Integer.parseInt(args[2])) {
      clients.add(new Transactions(args[0], args[1], args[1] + "-" + clients.size(), Integer.parseInt(args[3])));
    }
    var loads = clients.stream().map(each -> (Callable<Long>) () -> each.commitFor(nanoseconds)).toList();
    var threads = Executors.newCachedThreadPool();
    try (var admin = Admin.create(Map.of("bootstrap.servers", args[0]))) {
      for (var warmUp : threads.invokeAll(loads)) warmUp.get();
      long began = System.nanoTime();
      long committed = 0;
      for (var load : threads.invokeAll(loads)) committed += load.get();
      double seconds = (System.nanoTime() - began) / 1e9;
      for (Transactions client : clients) client.checkOffset(admin);
      System.out.println("{\"records\":" + committed + ",\"seconds\":" + seconds + "}");
    } finally {
      threads.shutdownNow();
    }
  }
}
