#include "broker/daemon/node.h"

#include <algorithm>
#include <cstdio>
#include <set>

#include "base/server/cgroup.h"
#include "base/server/log.h"
#include "base/text.h"
#include "broker/broker.h"
#include "broker/grpc/door.h"
#include "broker/http/door.h"
#include "broker/kafka/door.h"
#include "broker/net/server.h"
#include "broker/recovery/folder_state.h"
#include "broker/recovery/recovery.h"
#include "broker/settings/environment.h"
#include "broker/settings/fitted_defaults.h"
#include "broker/settings/settings_file.h"

namespace baton::broker {
namespace {

// Logged once the node is sure to start, so that a failure stays one line.
using Warnings = std::vector<std::string>;

Result<NodeSettings> load_settings(const CommandLine& command_line, Warnings& warnings) {
  std::vector<Assignment> assignments;
  if (const auto memory = CgroupLimits::read().memory_bytes) assignments = defaults_fitted_to(*memory);
  for (const std::optional<std::string>& file : {command_line.defaults_file, command_line.settings_file}) {
    if (!file) continue;
    BATON_ASSIGN(const std::vector<Assignment> from_file, read_settings_file(*file));
    std::ranges::copy(from_file, std::back_inserter(assignments));
  }
  BATON_ASSIGN(const EnvironmentSettings environment, read_environment_settings());
  for (const std::string& variable : environment.unknown_variables) {
    warnings.push_back(
        fmt::format("the environment variable {} is not a setting, and has no effect", variable));
  }
  std::ranges::copy(environment.assignments, std::back_inserter(assignments));
  std::ranges::copy(command_line.assignments, std::back_inserter(assignments));
  BATON_ASSIGN(NodeSettings settings, resolve_node_settings(assignments));
  log::set_format(settings.log_format);
  BATON_TRY(load_secrets(settings));
  if (const Status closed = check_etcd_is_closed(settings); !closed)
    warnings.push_back(closed.error().message);
  return settings;
}

// Segment files leave half of the process's descriptors for connections and databases.
void fit_open_files(storage::StoreOptions& store, Warnings& warnings) {
  const std::size_t limit = open_file_limit();
  if (store.max_open_files <= limit / 2) return;
  store.max_open_files = limit / 2;
  warnings.push_back(fmt::format("log.max.open.files is lowered to {}, as the process may open only {} files",
                                 store.max_open_files, limit));
}

// How many connections each door may have, so that none takes the descriptors of files or of another door.
struct DoorShares {
  explicit DoorShares(const storage::StoreOptions& store) {
    constexpr std::size_t kMaxReserved = 1024;
    const std::size_t spare = open_file_limit() - store.max_open_files;
    const std::size_t shared = spare - std::min(spare / 4, kMaxReserved);
    http = shared / 10;
    each_other = (shared - http) / 2;
  }

  std::size_t http;
  std::size_t each_other;
};

Status check_ports(const std::vector<Listener>& listeners, std::string_view advice) {
  for (const Listener& listener : listeners) {
    if (const Status usable = net::check_can_listen(listener.listen); !usable)
      return fail(usable.error().code, "{}{}", usable.error().message, advice);
  }
  return {};
}

// Adds what a node announces for one door's listeners, once they are bound.
void advertise(std::string_view door, const std::vector<Listener>& listeners,
               std::vector<Endpoint>& endpoints) {
  for (const Listener& each : listeners)
    endpoints.push_back({std::string(door), each.name, each.advertised.host, each.advertised.port});
}

// As in " grpc=127.0.0.1:7092 grpc.inner=10.0.0.5:7093".
std::string describe(std::string_view door, const std::vector<Listener>& listeners) {
  std::string text;
  for (const Listener& listener : listeners) {
    const std::string suffix = listener.name == kDefaultListenerName ? "" : "." + listener.name;
    text += fmt::format(" {}{}={}", door, suffix, listener.listen.to_string());
  }
  return text;
}

// Scripts wait for this line, so no log level hides it.
void log_ready(const DoorContext& context, const GrpcDoor& grpc, const KafkaDoor& kafka,
               const HttpDoor& http) {
  const NodeSettings& settings = context.settings();
  const auto level = [&] {
    return context.api_for(Rights::unlimited()).roster()->live.log_level(settings.log_level);
  };
  log::set_level(std::min(level(), log::Level::kInfo));
  log::info("ready node={}{}{}{} data={}", settings.node_id, describe("grpc", grpc.listeners()),
            describe("kafka", kafka.listeners()), describe("http", http.listeners()), settings.data_dir);
  log::set_level(level());
}

// Keeps the certificates current until the node is told to stop.
void tend_certificates(const SecuritySettings& security, Signals& signals) {
  constexpr Millis kCheckInterval{1000};
  std::set<std::string> warned;
  for (auto request = Signals::Request::kNone; request != Signals::Request::kStop;
       request = signals.wait_for(kCheckInterval)) {
    if (request == Signals::Request::kReload) {
      log::info("reading the certificates again; other settings need a restart");
      warned.clear();
    }
    for (const auto& source : security.tls_sources()) {
      const Result<bool> is_new =
          request == Signals::Request::kReload || source->has_changed() ? source->load() : false;
      if (!is_new && warned.insert(is_new.error().message).second)
        log::warn("keeping the former certificates: {}", is_new.error().message);
      if (is_new.value_or(false)) warned.clear();
      for (const TlsSource::Certificate& certificate : source->certificates()) {
        if (is_new.value_or(false)) log::info("loaded the certificates in {}", printable(certificate.path));
        const Status lasts = certificate.check_lasts(wall_now());
        if (!lasts && warned.insert(lasts.error().message).second) log::warn("{}", lasts.error().message);
      }
    }
  }
}

Status serve(Broker& broker, const Warnings& warnings, Signals& signals) {
  const NodeSettings& settings = broker.context().settings();
  const DoorShares shares(settings.store);
  BATON_ASSIGN(const auto grpc, GrpcDoor::open(broker.context(), shares.each_other));
  BATON_ASSIGN(const auto kafka, KafkaDoor::open(broker.context(), shares.each_other));
  BATON_ASSIGN(const auto http, HttpDoor::open(broker.context(), shares.http));
  std::vector<Endpoint> endpoints;
  advertise(Endpoint::kGrpcDoor, grpc->listeners(), endpoints);
  advertise(Endpoint::kKafkaDoor, kafka->listeners(), endpoints);
  BATON_TRY(broker.announce(std::move(endpoints)));
  signals.defer_stop();
  grpc->serve();
  kafka->serve();
  http->serve();
  for (const std::string& warning : warnings) log::warn("{}", warning);
  log_ready(broker.context(), *grpc, *kafka, *http);
  tend_certificates(settings.security, signals);
  broker.hand_over();
  return {};
}

}  // namespace

Status run_node(const CommandLine& command_line, Signals& signals) {
  Warnings warnings;
  BATON_ASSIGN(NodeSettings settings, load_settings(command_line, warnings));
  fit_open_files(settings.store, warnings);
  if (command_line.only_checks) {
    for (const std::string& warning : warnings) log::warn("{}", warning);
    std::fputs("The settings are valid.\n", stdout);
    return {};
  }
  log::set_level(settings.log_level);
  if (command_line.export_file || !command_line.recovery_paths.empty()) signals.fail_if_stopped();
  if (command_line.export_file) return export_folder(settings.data_dir, *command_line.export_file);
  if (!command_line.recovery_paths.empty()) {
    const std::vector<NodeId> lost(command_line.lost_nodes.begin(), command_line.lost_nodes.end());
    BATON_ASSIGN(const std::string report, recover_cluster(settings, command_line.recovery_paths, lost));
    std::fputs(report.c_str(), stdout);
    return {};
  }

  // Better to hear of a taken port now than after a long recovery.
  BATON_TRY(check_ports(settings.grpc_listeners, ""));
  BATON_TRY(check_ports(settings.kafka_listeners,
                        "; --kafka-listen moves Kafka's protocol, or with '' turns it off"));
  BATON_TRY(
      check_ports(settings.http.listeners, "; --http-listen moves the console, or with '' turns it off"));

  BATON_ASSIGN(const auto broker, Broker::start(settings));
  BATON_TRY(serve(*broker, warnings, signals));
  BATON_TRY(broker->stop());
  log::info("stopped");
  return {};
}

}  // namespace baton::broker
