import java.util.List;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;

/**
 * A Kafka Streams application. Usage: Bank BROKERS GUARANTEE STATE_FOLDER
 *
 * <p>It reads "transfers", each with the payer as its key and "PAYEE CENTS" as its value, and "owners", a
 * table of each account's owner. It writes, by account:
 *
 * <ul>
 *   <li>"postings": a debit and a credit for each transfer;
 *   <li>"balances": the sum of the postings;
 *   <li>"statements": "OWNER COUNT", the owner joined with the number of transfers paid.
 * </ul>
 */
public class Bank {
  public static void main(String[] args) {
    var settings = new Properties();
    settings.put("application.id", "bank");
    settings.put("bootstrap.servers", args[0]);
    settings.put("processing.guarantee", args[1]);
    settings.put("state.dir", args[2]);
    settings.put("default.key.serde", Serdes.StringSerde.class);
    settings.put("default.value.serde", Serdes.StringSerde.class);
    settings.put("commit.interval.ms", "100");
    settings.put("session.timeout.ms", "6000");
    settings.put("heartbeat.interval.ms", "500");
    settings.put("metric.reporters", ""); // JMX is slow to start.
    var streams = new KafkaStreams(topology(), settings);
    streams.setUncaughtExceptionHandler(
        error -> {
          error.printStackTrace();
          Runtime.getRuntime().halt(1);
          return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
        });
    streams.start();
  }

  private static Topology topology() {
    var builder = new StreamsBuilder();
    KStream<String, String> transfers = builder.stream("transfers");
    KTable<String, String> owners = builder.table("owners");

    KStream<String, String> postings = transfers.flatMap(Bank::post);
    postings.to("postings");
    postings
        .groupByKey()
        .reduce((sum, cents) -> String.valueOf(Long.parseLong(sum) + Long.parseLong(cents)))
        .toStream()
        .to("balances");
    transfers.groupByKey().count().join(owners, (count, owner) -> owner + " " + count).toStream().to("statements");
    return builder.build();
  }

  private static List<KeyValue<String, String>> post(String payer, String order) {
    String[] words = order.split(" ");
    return List.of(KeyValue.pair(payer, "-" + words[1]), KeyValue.pair(words[0], words[1]));
  }
}
