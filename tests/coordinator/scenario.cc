#include "tests/coordinator/scenario.h"

#include <map>
#include <ranges>
#include <stdexcept>

#include "base/text.h"
#include "proto/consumer_protocol.h"
#include "tests/coordinator/simulated_node.h"

namespace baton::test {
namespace {

using coordinator::Coordinator;

std::vector<std::string> split(std::string_view text, char separator) {
  const std::vector<std::string_view> parts = split_list(text, separator);
  return {parts.begin(), parts.end()};
}

Millis parse_duration(std::string_view text) {
  const std::map<std::string_view, std::int64_t> units{
      {"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}};
  const std::size_t digits = text.find_first_not_of("0123456789");
  return Millis(parse_integer(text.substr(0, digits)).value() * units.at(text.substr(digits)));
}

TopicPartition parse_partition(const std::string& text) {
  const std::vector<std::string> parts = split(text, '/');
  return {parts.at(0), std::stoi(parts.at(1))};
}

// A line such as "commit alice orders/0:42 generation=1": a verb, words, and settings.
class Command {
 public:
  explicit Command(std::string_view line) {
    for (std::string& word : split(line, ' ')) {
      if (const std::size_t equals = word.find('='); equals != std::string::npos) {
        settings_[word.substr(0, equals)] = word.substr(equals + 1);
      } else {
        words_.push_back(std::move(word));
      }
    }
  }

  std::string take_word() {
    std::string word = words_.at(0);
    words_.erase(words_.begin());
    return word;
  }
  std::vector<std::string> take_words() { return std::exchange(words_, {}); }
  bool take_flag(const std::string& flag) { return std::erase(words_, flag) > 0; }
  std::string take(const std::string& name, const std::string& otherwise = "") {
    const auto setting = settings_.extract(name);
    return setting ? setting.mapped() : otherwise;
  }
  Millis take_duration(const std::string& name, Millis otherwise) {
    return parse_duration(take(name, std::to_string(otherwise.count()) + "ms"));
  }
  bool used_up() const { return words_.empty() && settings_.empty(); }

 private:
  std::vector<std::string> words_;
  std::map<std::string, std::string> settings_;
};

class Player {
 public:
  Player() {
    node_.log.observe([this](const offsets_topic::Record& record) {
      std::visit([this](const auto& kind) { say_record(kind); }, record);
    });
    node_.topics.create("orders", 4);
  }
  ~Player() { node_.stop(); }

  void play(std::string_view line) {
    static const std::map<std::string, void (Player::*)(Command&)> kVerbs{
        {"start", &Player::start},       {"stop", &Player::stop},
        {"restart", &Player::restart},   {"advance", &Player::advance},
        {"topic", &Player::topic},       {"log", &Player::log},
        {"group", &Player::group},       {"join", &Player::join},
        {"sync", &Player::sync},         {"heartbeat", &Player::heartbeat},
        {"leave", &Player::leave},       {"evict", &Player::evict},
        {"commit", &Player::commit},     {"offsets", &Player::offsets},
        {"describe", &Player::describe}, {"delete-offsets", &Player::delete_offsets},
        {"list", &Player::list},         {"delete-group", &Player::delete_group}};
    Command command(line);
    explain_ = command.take_flag("why");
    (this->*kVerbs.at(command.take_word()))(command);
    if (!command.used_up()) throw std::invalid_argument("a word or setting means nothing here");
    node_.settle();
  }

  // Member ids are random, so each is replaced by the name of its client.
  std::string take_output() {
    for (const auto& [id, name] : names_) {
      for (std::size_t at = 0; (at = output_.find(id)) != std::string::npos;)
        output_.replace(at, id.size(), name);
    }
    return std::exchange(output_, {});
  }

 private:
  void start(Command& command) {
    coordinator::Options& options = node_.options;
    options.initial_rebalance_delay = command.take_duration("delay", options.initial_rebalance_delay);
    options.offsets_retention = command.take_duration("retention", options.offsets_retention);
    options.retention_check_interval = command.take_duration("check", options.retention_check_interval);
    options.max_group_size = std::stoul(command.take("max-size", std::to_string(options.max_group_size)));
    if (command.take_flag("without-rocksdb")) std::filesystem::remove_all(node_.store_folder());
    node_.start();
  }

  void stop(Command& /*command*/) { node_.stop(); }

  void restart(Command& command) {
    stop(command);
    start(command);
  }

  void advance(Command& command) { node_.advance(parse_duration(command.take_word())); }

  void topic(Command& command) {
    if (command.take_flag("grow")) return node_.topics.add_partition(command.take_word());
    const bool deleting = command.take_flag("delete");
    const std::string name = command.take_word();
    if (!deleting) {
      first_topic_ids_.try_emplace(name, node_.topics.create(name, 4));
    } else if (const TopicId id = node_.topics.remove(name); node_.running()) {
      node_.coordinator().topic_deleted(name, id);
    }
  }

  void log(Command& command) {
    if (command.take_flag("hold")) node_.log.hold();
    if (command.take_flag("commit")) node_.log.commit_held();
    if (command.take_flag("time-out")) node_.log.time_out_held();
    if (command.take_flag("truncate")) node_.log.lose_held(ErrorCode::kNotLeaderOrFollower);
    if (command.take_flag("refuse")) node_.log.refuse_appends(1);
  }

  void group(Command& command) { group_ = command.take_word(); }

  void join(Command& command) {
    const std::string name = command.take_word();
    coordinator::Caller& self = clients_[name];
    if (command.take_flag("afresh")) self = {};
    self.instance_id = command.take("instance", self.instance_id);
    coordinator::JoinRequest request =
        consumer_join(group_, name, split(command.take("topics", "orders"), ','));
    request.member_id = self.member_id;
    request.instance_id = self.instance_id;
    request.session_timeout = command.take_duration("session", request.session_timeout);
    request.rebalance_timeout = command.take_duration("rebalance", request.rebalance_timeout);
    request.protocol_type = command.take("type", request.protocol_type);
    const std::string subscription = std::exchange(request.protocols, {}).front().metadata;
    for (const std::string& offer : split(command.take("offers", "range"), ',')) {
      request.protocols.push_back({offer, subscription});
    }
    request.supports_member_id_required = !command.take_flag("old-client");
    request.supports_skip_assignment = request.supports_member_id_required;
    send_join(name, request, !command.take_flag("only-for-id"));
  }

  void send_join(const std::string& name, coordinator::JoinRequest request, bool retry_with_id) {
    const auto on_reply = [=, this](const coordinator::JoinReply& reply) mutable -> std::string {
      names_[reply.member_id] = name;
      request.member_id = clients_[name].member_id = reply.member_id;
      if (reply.member_id_required && !retry_with_id) return "MEMBER_ID_REQUIRED";
      if (reply.member_id_required) {
        send_join(name, request, false);
        return "";
      }
      clients_[name].generation = reply.generation;
      std::string text = fmt::format("generation={} assignor={} leader={}", reply.generation,
                                     reply.protocol_name, reply.leader_id);
      for (const coordinator::JoinedMember& member : reply.members) {
        text += (&member == reply.members.data() ? " members=" : ",") + member.member_id;
      }
      return text + (reply.skip_assignment ? " skip-assignment" : "");
    };
    node_.coordinator().submit(request, report<coordinator::JoinReply>(name + " join", on_reply));
  }

  void sync(Command& command) {
    const std::string name = command.take_word();
    coordinator::SyncRequest request{.group_id = group_, .caller = caller(name, command)};
    request.protocol_name = command.take("assignor");
    for (const std::string& share : command.take_words()) {
      const std::vector<std::string> parts = split(share, ':');
      request.assignments.push_back({clients_.at(parts.at(0)).member_id, parts.at(1)});
    }
    node_.coordinator().submit(request, report<coordinator::SyncReply>(name + " sync", [](const auto& reply) {
                                 return "[" + reply.assignment + "]";
                               }));
  }

  void heartbeat(Command& command) {
    const std::string name = command.take_word();
    node_.coordinator().submit(
        coordinator::HeartbeatRequest{group_, caller(name, command)},
        report<coordinator::HeartbeatReply>(name + " heartbeat", [](const auto&) { return "ok"; }));
  }

  void leave(Command& command) { remove_members(command, false); }
  void evict(Command& command) { remove_members(command, true); }

  void remove_members(Command& command, bool eviction) {
    coordinator::LeaveRequest request{.group_id = group_, .eviction = eviction};
    for (const std::string& name : command.take_words())
      request.members.push_back({clients_.at(name).member_id});
    for (const std::string& id : split(command.take("instance"), ','))
      request.members.push_back({.instance_id = id});
    node_.coordinator().submit(request, report_outcomes(eviction ? "evict" : "leave"));
  }

  void commit(Command& command) {
    const std::string name = command.take_word();
    coordinator::CommitRequest request{.group_id = group_, .caller = caller(name, command)};
    const bool names_first_id = command.take_flag("to-first-topic-id");
    for (const std::string& word : command.take_words()) {
      const std::vector<std::string> parts = split(word, ':');
      const TopicPartition where = parse_partition(parts.at(0));
      request.offsets.push_back(
          {where, names_first_id ? first_topic_ids_.at(where.topic) : TopicId{}, std::stoll(parts.at(1))});
    }
    node_.coordinator().submit(request, report_outcomes(name + " commit"));
  }

  void offsets(Command& command) {
    coordinator::FetchOffsetsRequest request{.group_id = group_, .consuming = command.take_flag("consuming")};
    if (auto partitions = take_partitions(command); !partitions.empty()) request.partitions = partitions;
    node_.coordinator().submit(request,
                               report<coordinator::FetchedOffsets>("offsets", [](const auto& fetched) {
                                 std::string text;
                                 for (const auto& [where, committed, added_later, pending_for] : fetched) {
                                   text += fmt::format(" {}:{}{}", to_string(where), committed.offset,
                                                       added_later ? "(added later)" : "");
                                 }
                                 return text.empty() ? "none" : text.substr(1);
                               }));
  }

  void delete_offsets(Command& command) {
    node_.coordinator().submit(coordinator::DeleteOffsetsRequest{group_, take_partitions(command)},
                               report_outcomes("delete-offsets"));
  }

  void describe(Command& /*command*/) {
    node_.coordinator().submit(
        coordinator::DescribeGroupRequest{group_},
        report<coordinator::GroupDescription>("describe", [this](const auto& group) {
          std::string text = fmt::format("{} generation={}", to_string(group.state), group.generation);
          for (const coordinator::MemberDescription& member : group.members) {
            text += fmt::format("\n  {} [{}] heartbeat={} commit={}{}{}", member.client_id, member.assignment,
                                age(member.last_heartbeat_time), age(member.last_commit_time),
                                member.member_id == group.leader_id ? " leader" : "",
                                member.holds_up_rebalance ? " holds-up-rebalance" : "");
          }
          return text;
        }));
  }

  void list(Command& command) {
    coordinator::ListGroupsRequest request;
    if (command.take_flag("stable")) request.states = {GroupState::kStable};
    node_.coordinator().submit(request, report<coordinator::GroupSummaries>("list", [](const auto& groups) {
                                 std::string text = fmt::format("groups={}", groups.size());
                                 for (const coordinator::GroupSummary& group : groups) {
                                   text += fmt::format("\n  {} {} type={} members={}", group.group_id,
                                                       to_string(group.state), group.protocol_type,
                                                       group.member_count);
                                 }
                                 return text;
                               }));
  }

  void delete_group(Command& /*command*/) {
    node_.coordinator().submit(coordinator::DeleteGroupRequest{group_}, report_status("delete-group"));
  }

  coordinator::Caller caller(const std::string& name, Command& command) {
    coordinator::Caller self = clients_[name];
    self.generation = std::stoi(command.take("generation", std::to_string(self.generation)));
    return self;
  }

  static std::vector<TopicPartition> take_partitions(Command& command) {
    std::vector<TopicPartition> partitions;
    for (const std::string& word : command.take_words()) partitions.push_back(parse_partition(word));
    return partitions;
  }

  std::string age(TimestampMs time) const {
    return time == kNoTimestamp ? "never" : fmt::format("-{}ms", node_.groups_thread.wall_time() - time);
  }

  static std::string failure_text(const Failure& failure, bool explain) {
    return std::string(error_name(failure.code)) + (explain ? " (" + failure.message + ")" : "");
  }

  // A callback that prints the failure, or what `text_of` makes of the reply.
  template <typename Reply, typename Text>
  Callback<Result<Reply>> report(const std::string& label, Text text_of) {
    return [this, label, text_of, explain = explain_](Result<Reply> result) mutable {
      const std::string text = result ? text_of(*result) : failure_text(result.error(), explain);
      if (!text.empty()) say(label + ": " + text);
    };
  }

  Callback<Status> report_status(const std::string& label) {
    return [this, label, explain = explain_](const Status& status) {
      say(label + ": " + (status ? "ok" : failure_text(status.error(), explain)));
    };
  }

  Callback<Result<coordinator::Outcomes>> report_outcomes(const std::string& label) {
    return report<coordinator::Outcomes>(label, [explain = explain_](const coordinator::Outcomes& outcomes) {
      std::string text;
      for (const Status& outcome : outcomes) {
        text += (text.empty() ? "" : ", ") + (outcome ? "ok" : failure_text(outcome.error(), explain));
      }
      return text;
    });
  }

  static std::string record_text(const offsets_topic::OffsetRecord& record) {
    return fmt::format("offset {} {}", to_string(record.where),
                       record.value ? std::to_string(record.value->offset) : "deleted");
  }

  static std::string record_text(const offsets_topic::GroupRecord& record) {
    if (!record.value) return "group deleted";
    return fmt::format("group {} generation={}", to_string(record.value->state), record.value->generation);
  }

  static std::string record_text(const offsets_topic::MemberRecord& record) {
    return fmt::format("member {} {}", record.member_id,
                       record.value ? "[" + record.value->assignment + "]" : "deleted");
  }

  static std::string record_text(const offsets_topic::TopicRecord& record) {
    return fmt::format(
        "topic {} {}", record.topic,
        record.value ? fmt::format("partitions={}", record.value->partition_count) : "deleted");
  }

  // The scenarios are of classic groups, and leave their histories out.
  template <typename Kind>
  void say_record(const Kind& record) {
    if constexpr (requires { record_text(record); }) say("record " + record_text(record));
  }

  void say(const std::string& line) { output_ += line + "\n"; }

  SimulatedNode node_;
  std::string group_ = "billing";
  std::map<std::string, coordinator::Caller> clients_;
  std::map<std::string, std::string> names_;  // By member id.
  std::map<std::string, TopicId> first_topic_ids_;
  bool explain_ = false;
  std::string output_;
};

}  // namespace

std::string play_scenario(std::string_view script) {
  Player player;
  std::string transcript;
  bool in_old_output = false;
  if (script.ends_with('\n')) script.remove_suffix(1);
  for (const auto part : std::views::split(script, '\n')) {
    const std::string line(part.begin(), part.end());
    in_old_output = in_old_output && !line.empty();
    if (in_old_output) continue;
    transcript += line + "\n";
    if (line == "----") {
      transcript += player.take_output();
      in_old_output = true;
    } else if (!line.empty() && !line.starts_with('#')) {
      try {
        player.play(line);
      } catch (const std::exception& error) {
        throw std::runtime_error(fmt::format("cannot play {}: {}", quote(line), error.what()));
      }
    }
  }
  return transcript + player.take_output();
}

}  // namespace baton::test
