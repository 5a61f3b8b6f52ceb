import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Share consumers on their defaults, which accept every job in a topic and do nothing with it.
 *
 * <p>Usage: Workers.java BROKERS TOPIC WORKERS JOBS [SETTING=VALUE]...
 *
 * <p>The queue has the topic's name. The clock starts once a fifth of the jobs are done, so that neither the wait for
 * an assignment nor the JVM's warm-up counts. It stops when the last acknowledgement is confirmed.
 */
public class Workers {
  private static final long PATIENCE_NANOSECONDS = 300_000_000_000L;

  private final String brokers;
  private final String topic;
  private final long jobs;
  private final AtomicLong taken = new AtomicLong();
  private long confirmed;
  private long confirmedAtStart;
  private long began;
  private long ended;

  private Workers(String brokers, String topic, long jobs) {
    this.brokers = brokers;
    this.topic = topic;
    this.jobs = jobs;
  }

  private void configure(String setting) throws Exception {
    String[] parts = setting.split("=");
    var change = new AlterConfigOp(new ConfigEntry(parts[0], parts[1]), AlterConfigOp.OpType.SET);
    try (var admin = Admin.create(Map.of("bootstrap.servers", brokers))) {
      admin.incrementalAlterConfigs(Map.of(new ConfigResource(ConfigResource.Type.GROUP, topic), List.of(change))).all().get();
    }
  }

  private synchronized void noteConfirmed(int count) {
    confirmed += count;
    ended = System.nanoTime();
    if (began == 0 && confirmed >= jobs / 5) {
      began = ended;
      confirmedAtStart = confirmed;
    }
  }

  private Void work() {
    Map<String, Object> settings = Map.of("bootstrap.servers", brokers, "group.id", topic, "metric.reporters", "");
    long deadline = System.nanoTime() + PATIENCE_NANOSECONDS;
    try (var worker = new KafkaShareConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      worker.setAcknowledgementCommitCallback(
          (offsets, error) -> {
            if (error == null) offsets.values().forEach(each -> noteConfirmed(each.size()));
          });
      worker.subscribe(List.of(topic));
      while (taken.get() < jobs && System.nanoTime() < deadline) {
        taken.addAndGet(worker.poll(Duration.ofMillis(20)).count());
      }
      worker.commitSync();
    }
    return null;
  }

  public static void main(String[] args) throws Exception {
    var run = new Workers(args[0], args[1], Long.parseLong(args[3]));
    for (String setting : List.of(args).subList(4, args.length)) run.configure(setting);
    var threads = Executors.newCachedThreadPool();
    try {
      List<Callable<Void>> workers = Collections.nCopies(Integer.parseInt(args[2]), run::work);
      for (var worker : threads.invokeAll(workers)) worker.get();
    } finally {
      threads.shutdownNow();
    }
    if (run.taken.get() != run.jobs || run.confirmed != run.jobs) {
      throw new IllegalStateException(run.taken + " of " + run.jobs + " jobs came, and " + run.confirmed + " were confirmed");
    }
    System.out.println(
        "{\"records\":%s,\"timed\":%s,\"seconds\":%s}"
            .formatted(run.jobs, run.jobs - run.confirmedAtStart, (run.ended - run.began) / 1e9));
  }
}
