#include "tools/load/sdk_clients.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"

namespace baton::load {
namespace {

class SdkWriter final : public Writer {
 public:
  SdkWriter(const std::string& topic, const ProducerOptions& options)
      : producer_(options), record_{.topic = std::string(topic)} {
    producer_.partitions_for(topic);
  }

  void send(std::optional<std::string_view> key, std::string_view value) override {
    record_.key = key;
    record_.value = value;
    producer_.send(record_);
  }

  void flush() override { producer_.flush(); }

  void check() override {
    if (producer_.metrics().records_failed_total > 0) flush();
  }

 private:
  Producer producer_;
  ProducerRecord record_;
};

class SdkReader final : public Reader {
 public:
  SdkReader(const std::string& topic, const ConsumerOptions& options, From from)
      : topic_(topic), consumer_(options) {
    std::vector<TopicPartition> partitions;
    for (const PartitionInfo& info : consumer_.partitions_for(topic)) {
      partitions.push_back({topic, info.partition});
    }
    if (partitions.empty()) {
      throw Error(ErrorCode::kUnknownTopicOrPartition, fmt::format("there is no topic {}", quote(topic)));
    }
    consumer_.assign(partitions);
    const auto ends = consumer_.end_offsets(partitions);
    for (const auto& [where, start] : from == From::kStart ? consumer_.beginning_offsets(partitions) : ends) {
      consumer_.seek(where, start);
      if (start < ends.at(where)) ends_[where.partition] = ends.at(where);
    }
  }

  std::map<PartitionIndex, Offset> ends() const override { return ends_; }

  void poll(Millis timeout, const Sink& sink) override {
    for (const Record& record : consumer_.poll(timeout)) {
      sink(record.partition(), record.offset(), record.value());
    }
  }

  bool has_passed(PartitionIndex partition, Offset end) override {
    return consumer_.position({topic_, partition}) >= end;
  }

 private:
  const std::string topic_;
  Consumer consumer_;
  std::map<PartitionIndex, Offset> ends_;
};

class SdkCommitter final : public Committer {
 public:
  SdkCommitter(const std::string& topic, const ConsumerOptions& options)
      : consumer_(options), where_{topic, 0} {}

  void commit(Offset offset) override { consumer_.commit_sync({{where_, {.offset = offset}}}); }

  Offset committed() override {
    const Offsets found = consumer_.committed({where_});
    return found.empty() ? kNoOffset : found.begin()->second.offset;
  }

 private:
  Consumer consumer_;
  const TopicPartition where_;
};

class SdkClients final : public Clients {
 public:
  SdkClients(std::string topic, ProducerOptions producer, ConsumerOptions consumer)
      : topic_(std::move(topic)), producer_(std::move(producer)), consumer_(std::move(consumer)) {
    consumer_.group.clear();
    consumer_.enable_auto_commit = false;
  }

  std::unique_ptr<Writer> writer() override { return std::make_unique<SdkWriter>(topic_, producer_); }

  std::unique_ptr<Reader> reader(From from) override {
    return std::make_unique<SdkReader>(topic_, consumer_, from);
  }

  std::unique_ptr<Committer> committer(const std::string& group) override {
    ConsumerOptions options = consumer_;
    options.group = group;
    return std::make_unique<SdkCommitter>(topic_, options);
  }

 private:
  const std::string topic_;
  const ProducerOptions producer_;
  ConsumerOptions consumer_;
};

}  // namespace

std::unique_ptr<Clients> sdk_clients(std::string topic, ProducerOptions producer, ConsumerOptions consumer) {
  return std::make_unique<SdkClients>(std::move(topic), std::move(producer), std::move(consumer));
}

}  // namespace baton::load
