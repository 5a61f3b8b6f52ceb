import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.StringReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Scanner;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.clients.consumer.RoundRobinAssignor;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** The Java client's driver; tests/interop/driver.h describes its command line and output. */
public class Driver {
  private static final Map<String, Class<?>> ASSIGNORS =
      Map.of(
          "range", RangeAssignor.class,
          "roundrobin", RoundRobinAssignor.class,
          "cooperative-sticky", CooperativeStickyAssignor.class);

  public static void main(String[] args) throws Exception {
    var settings = new Properties();
    settings.put("bootstrap.servers", args[1]);
    settings.put("metric.reporters", ""); // JMX is slow to start.
    settings.load(new StringReader(System.getenv().getOrDefault("DRIVER_PROPERTIES", "")));
    switch (args[0]) {
      case "produce" -> produce(settings, args[2], args[3]);
      case "trickle" -> trickle(settings, args[2]);
      case "transact" -> transact(settings, args[2], args[3]);
      case "read" -> read(settings, args[2]);
      case "consume" -> consume(settings, args[2], args[3], args[4], args[5]);
      case "work" -> work(settings, args[2], args[3]);
      default -> throw new IllegalArgumentException("unknown command " + args[0]);
    }
  }

  private static void produce(Properties settings, String topic, String codec) throws Exception {
    settings.put("compression.type", codec);
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      var sent = new ArrayList<Future<?>>();
      for (String line : inputLines()) {
        String[] words = line.split(" ");
        var record = new ProducerRecord<>(topic, words[0], words[1]);
        record.headers().add("codec", codec.getBytes());
        sent.add(producer.send(record));
      }
      for (Future<?> future : sent) future.get();
    }
  }

  private static void trickle(Properties settings, String topic) throws Exception {
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      for (var input = new Scanner(System.in); input.hasNextLine(); ) {
        producer.send(new ProducerRecord<>(topic, input.nextLine())).get();
      }
    }
  }

  private static void transact(Properties settings, String topic, String id) {
    settings.put("transactional.id", id);
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      producer.initTransactions();
      System.out.println("ok");
      for (var input = new Scanner(System.in); input.hasNextLine(); ) {
        try {
          call(producer, topic, input.nextLine().split(" "));
          System.out.println("ok");
        } catch (Exception error) {
          System.out.println("failed: " + error);
        }
      }
    }
  }

  @SuppressWarnings("removal") // The constructor is the only way to commit for a group from outside it.
  private static void call(KafkaProducer<String, String> producer, String topic, String[] words)
      throws Exception {
    switch (words[0]) {
      case "begin" -> producer.beginTransaction();
      case "commit" -> producer.commitTransaction();
      case "abort" -> producer.abortTransaction();
      case "send" -> producer.send(new ProducerRecord<>(topic, 0, null, words[1])).get();
      default ->
          producer.sendOffsetsToTransaction(
              Map.of(new TopicPartition(topic, 0), new OffsetAndMetadata(Long.parseLong(words[2]))),
              new ConsumerGroupMetadata(words[1]));
    }
  }

  private static void read(Properties settings, String topic) {
    settings.put("isolation.level", "read_committed");
    settings.put("auto.offset.reset", "earliest");
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.assign(List.of(new TopicPartition(topic, 0)));
      while (true) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          System.out.println(record.value());
          if (record.value().equals("end")) return;
        }
      }
    }
  }

  private static void consume(
      Properties settings, String topic, String group, String assignor, String clientId) {
    settings.put("group.id", group);
    settings.put("client.id", clientId);
    if (assignor.equals("uniform")) {
      settings.put("group.protocol", "consumer");
    } else {
      settings.put("group.protocol", "classic");
      settings.put("partition.assignment.strategy", ASSIGNORS.get(assignor).getName());
      settings.put("heartbeat.interval.ms", System.getenv().getOrDefault("DRIVER_HEARTBEAT_MS", "100"));
    }
    settings.put("auto.offset.reset", "earliest");
    settings.put("fetch.max.wait.ms", "100");
    Future<?> endOfInput = CompletableFuture.runAsync(Driver::inputLines);
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of(topic), new Listener(consumer));
      while (!endOfInput.isDone()) consumer.poll(Duration.ofMillis(100)).forEach(Driver::report);
    }
  }

  private static void work(Properties settings, String topic, String queue) {
    settings.put("group.id", queue);
    settings.put("share.acknowledgement.mode", "explicit");
    Future<?> endOfInput = CompletableFuture.runAsync(Driver::inputLines);
    try (var worker = new KafkaShareConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      worker.subscribe(List.of(topic));
      while (!endOfInput.isDone()) {
        for (var job : worker.poll(Duration.ofMillis(100))) {
          System.out.println(
              "%s %s %s %s".formatted(job.key(), job.value(), job.deliveryCount().get(), System.currentTimeMillis()));
          worker.acknowledge(job, job.value().equals("fail") ? AcknowledgeType.RELEASE : AcknowledgeType.ACCEPT);
        }
      }
    }
  }

  private static List<String> inputLines() {
    return new BufferedReader(new InputStreamReader(System.in)).lines().toList();
  }

  private static void report(ConsumerRecord<String, String> record) {
    var headers = new StringJoiner(",");
    record.headers().forEach(header -> headers.add(header.key() + "=" + new String(header.value())));
    System.out.println(
        "record %s %s %s %s %s"
            .formatted(record.partition(), record.offset(), record.key(), record.value(), headers));
  }

  private static void report(String event, Collection<TopicPartition> partitions) {
    var line = new StringBuilder(event);
    for (TopicPartition each : partitions) line.append(' ').append(each.partition());
    System.out.println(line);
  }

  private record Listener(KafkaConsumer<?, ?> consumer) implements ConsumerRebalanceListener {
    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
      report("assigned", partitions);
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
      // The automatic commit precedes the join, and a cooperative member goes on reading after that.
      consumer.commitSync();
      report("revoked", partitions);
    }

    @Override
    public void onPartitionsLost(Collection<TopicPartition> partitions) {
      report("lost", partitions);
    }
  }
}
