import org.apache.kafka.connect.cli.ConnectDistributed;
import org.eclipse.jetty.util.component.ContainerLifeCycle;
import org.eclipse.jetty.util.thread.ShutdownThread;

/**
 * Kafka Connect's distributed worker, without Jetty's shutdown hook.
 *
 * <p>Connect's own hook stops the same web server, and now and then the two together hang.
 */
public class ConnectWorker {
  public static void main(String[] args) {
    // Jetty adds its hook only at the first registration.
    ShutdownThread.register(new ContainerLifeCycle());
    Runtime.getRuntime().removeShutdownHook(ShutdownThread.getInstance());
    ConnectDistributed.main(args);
  }
}
