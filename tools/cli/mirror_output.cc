#include "tools/cli/mirror_output.h"

#include <array>
#include <utility>

#include "base/text.h"
#include "tools/cli/json_parts.h"
#include "tools/cli/table.h"
#include "tools/cli/units.h"

namespace baton::cli {
namespace {

std::string name_of(MirroredState state) {
  constexpr std::array kNames{"unknown", "not-copied", "copying", "stopped", "promoting", "promoted"};
  const std::size_t index = std::to_underlying(state);
  return kNames.at(index < kNames.size() ? index : 0);
}

std::string number_or_blank(const std::optional<std::int64_t>& number) {
  return number ? std::to_string(*number) : "";
}

std::optional<std::int64_t> copied_of(const MirroredTopic& topic) {
  const bool is_copy = topic.state != MirroredState::kNotCopied && topic.state != MirroredState::kPromoted;
  return is_copy ? std::optional(topic.copied) : std::nullopt;
}

std::string remark(std::string_view about, const std::string& text) {
  return text.empty() ? "" : fmt::format("{}: {}\n", printable(about), printable(text));
}

std::string remarks_on(const MirroredTopic& topic) {
  std::string text =
      remark(topic.name, topic.problem) + remark(topic.name + " was not promoted", topic.refusal);
  for (const auto& [partition, producer, offset] : topic.aborted) {
    text +=
        remark(fmt::format("{}/{}", topic.name, partition),
               fmt::format("aborted the transaction that producer {} began at offset {}", producer, offset));
  }
  return text;
}

std::string with_remarks(const Table& table, std::string remarks, const std::vector<std::string>& notes) {
  for (const std::string& note : notes) remarks += remark("Note", note);
  return table.render() + (remarks.empty() ? "" : "\n" + remarks);
}

std::string progress_text(const std::vector<MirroredTopic>& topics, std::string remarks,
                          const std::vector<std::string>& notes) {
  Table table({{"TOPIC"},
               {"STATE"},
               {"PARTITIONS", Align::kRight},
               {"COPIED", Align::kRight},
               {"LAG", Align::kRight},
               {"TIME LEFT", Align::kRight}});
  for (const MirroredTopic& topic : topics) {
    table.add_row({topic.name, name_of(topic.state), std::to_string(topic.partition_count),
                   number_or_blank(copied_of(topic)), number_or_blank(topic.lag),
                   topic.time_left && topic.lag != 0 ? format_duration(*topic.time_left) : ""});
    remarks += remarks_on(topic);
  }
  return with_remarks(table, std::move(remarks), notes);
}

Json mirrored_topic_json(const MirroredTopic& topic) {
  const auto aborted_json = [](const AbortedOnPromotion& each) {
    return Json{{"partition", each.partition},
                {"producer_id", std::to_string(each.producer_id)},
                {"first_offset", each.first_offset}};
  };
  return {{"topic", topic.name},
          {"state", name_of(topic.state)},
          {"partitions", topic.partition_count},
          {"copied", or_null(copied_of(topic))},
          {"lag", or_null(topic.lag)},
          {"time_left_ms", topic.time_left ? Json(topic.time_left->count()) : Json()},
          {"problem", text_or_null(topic.problem)},
          {"refusal", text_or_null(topic.refusal)},
          {"aborted", array_of(topic.aborted, aborted_json)}};
}

}  // namespace

std::string to_text(const MirrorPlan& plan) {
  Table table(
      {{"TOPIC"}, {"PARTITIONS", Align::kRight}, {"RECORDS", Align::kRight}, {"SIZE", Align::kRight}});
  std::string remarks;
  std::int64_t copied = 0;
  std::int64_t bytes = 0;
  for (const PlannedTopic& topic : plan.topics) {
    table.add_row({topic.name, std::to_string(topic.partition_count),
                   topic.is_view ? "view" : number_or_blank(topic.records),
                   topic.bytes ? format_size(*topic.bytes) : ""});
    remarks += remark(topic.name + " cannot be copied", topic.problem);
    copied += topic.problem.empty() ? 1 : 0;
    bytes += topic.bytes.value_or(0);
  }
  return with_remarks(table, remarks, plan.notes) +
         fmt::format("\nTo copy: {}{}, the offsets of {}, and {}.\n", counted(copied, "topic"),
                     bytes > 0 ? " of " + format_size(bytes) : "", counted(std::ssize(plan.groups), "group"),
                     counted(plan.acl_count, "access rule"));
}

std::string to_text(const MirrorStatus& mirror) {
  const MirrorDefinition& definition = mirror.definition;
  std::string heading = fmt::format("Mirror {} of {}", definition.name, joined(definition.source.brokers));
  if (definition.bytes_per_second > 0)
    heading += fmt::format(", at up to {}/s for each node", format_bytes(definition.bytes_per_second));
  if (mirror.is_paused) heading += ", paused";
  return printable(heading) + "\n\n" +
         progress_text(mirror.topics, remark("Problem", mirror.problem), mirror.notes);
}

std::string to_text(const std::vector<MirroredTopic>& topics) { return progress_text(topics, "", {}); }

std::string to_json(const MirrorPlan& plan) {
  const auto topic_json = [](const PlannedTopic& topic) {
    return Json{{"topic", topic.name},           {"partitions", topic.partition_count},
                {"view", topic.is_view},         {"records", or_null(topic.records)},
                {"bytes", or_null(topic.bytes)}, {"problem", text_or_null(topic.problem)}};
  };
  return one_line({{"topics", array_of(plan.topics, topic_json)},
                   {"groups", plan.groups},
                   {"acl_count", plan.acl_count},
                   {"notes", plan.notes}});
}

std::string to_json(const std::vector<MirrorStatus>& mirrors) {
  return one_line(array_of(mirrors, [](const MirrorStatus& mirror) {
    const MirrorDefinition& definition = mirror.definition;
    return Json{{"mirror", definition.name},
                {"source", definition.source.brokers},
                {"topic_pattern", text_or_null(definition.topics)},
                {"group_pattern", text_or_null(definition.groups)},
                {"acls", definition.copies_acls},
                {"bytes_per_second", definition.bytes_per_second},
                {"paused", mirror.is_paused},
                {"problem", text_or_null(mirror.problem)},
                {"topics", array_of(mirror.topics, mirrored_topic_json)},
                {"notes", mirror.notes}};
  }));
}

std::string to_json(const std::vector<MirroredTopic>& topics) {
  return one_line(array_of(topics, mirrored_topic_json));
}

}  // namespace baton::cli
