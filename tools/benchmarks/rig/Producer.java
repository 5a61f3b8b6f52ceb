import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * A producer that is told nothing but its brokers, and sends records without keys as fast as it can.
 *
 * <p>Usage: Producer.java BROKERS TOPIC VALUE_BYTES MILLISECONDS
 *
 * <p>It warms up for as long as it then measures.
 */
public class Producer {
  private static final int RECORDS_BETWEEN_LOOKS_AT_THE_CLOCK = 100;

  /** Returns how many records it has sent, once all are acknowledged. */
  private static long sendFor(KafkaProducer<byte[], byte[]> producer, ProducerRecord<byte[], byte[]> record, long nanoseconds)
      throws Exception {
    var failure = new AtomicReference<Exception>();
    long count = 0;
    for (long end = System.nanoTime() + nanoseconds; System.nanoTime() < end; ) {
      for (int i = 0; i < RECORDS_BETWEEN_LOOKS_AT_THE_CLOCK; i++, count++) {
        producer.send(record, (stored, error) -> { if (error != null) failure.set(error); });
      }
    }
    producer.flush();
    if (failure.get() != null) throw failure.get();
    return count;
  }

  public static void main(String[] args) throws Exception {
    int valueBytes = Integer.parseInt(args[2]);
    long nanoseconds = Long.parseLong(args[3]) * 1_000_000;
    var record = new ProducerRecord<byte[], byte[]>(args[1], new byte[valueBytes]);
    Map<String, Object> settings = Map.of("bootstrap.servers", args[0]);
    try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
      long early = sendFor(producer, record, nanoseconds);
      long began = System.nanoTime();
      long timed = sendFor(producer, record, nanoseconds);
      double seconds = (System.nanoTime() - began) / 1e9;
      System.out.println("{\"records\":" + (early + timed) + ",\"timed\":" + timed + ",\"seconds\":" + seconds + "}");
    }
  }
}
