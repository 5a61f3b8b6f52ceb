#include "base/text.h"
#include "baton/v1/broker.pb.h"
#include "broker/api/records_api.h"
#include "broker/api/topics_api.h"
#include "broker/http/api_json.h"
#include "broker/http/api_pages.h"

namespace baton::broker::http_door {
namespace {

constexpr std::int64_t kDefaultPageRecords = 100;
constexpr std::size_t kPageBytes = std::size_t{1} << 20;

Result<std::int64_t> integer_parameter(const Request& request, const std::string& name,
                                       json::IntegerRange range, std::int64_t otherwise) {
  if (!request.query.contains(name)) return otherwise;
  const std::optional<std::int64_t> number = parse_integer(request.parameter(name));
  return json::integer_of(number ? json::Input(*number) : json::Input(), name, range);
}

// One page of one partition. It lives on the client's loop.
class PageRead : public std::enable_shared_from_this<PageRead> {
 public:
  PageRead(const Visit& visit, Reply done) : visit_(visit.shared_from_this()), done_(std::move(done)) {}

  void begin() {
    if (is_refused(read_query(), done_)) return;
    if (next_ != kNoOffset) return fetch();
    const auto end = visit_->request.parameter("from") == "latest" ? OffsetQuery::Target::kLatest
                                                                   : OffsetQuery::Target::kEarliest;
    visit_->api.records().find_offsets_anywhere({where_}, end,
                                                [self = shared_from_this()](const auto& found) {
                                                  self->visit_->client.loop->post([self, found] {
                                                    if (found.empty()) return self->done_(self->no_leader());
                                                    self->next_ = found.begin()->second;
                                                    self->fetch();
                                                  });
                                                });
  }

 private:
  Status read_query() {
    const Request& request = visit_->request;
    constexpr std::array<std::string_view, 4> kKnown{"partition", "from", "limit", "wait_ms"};
    for (const auto& [name, value] : request.query) {
      if (std::ranges::count(kKnown, name) == 0)
        return fail(ErrorCode::kInvalidRequest, "unknown parameter {}{}", quote(name),
                    nearest_hint(name, kKnown));
    }
    BATON_ASSIGN(const std::int64_t partition, integer_parameter(request, "partition", kPartitionRange, 0));
    BATON_ASSIGN(limit_, integer_parameter(request, "limit", kPageLimit, kDefaultPageRecords));
    BATON_ASSIGN(const std::int64_t wait, integer_parameter(request, "wait_ms", kWaitMs, 0));
    if (const std::string from = request.parameter("from"); from != "earliest" && from != "latest") {
      const Result<std::int64_t> offset = integer_parameter(request, "from", {}, kNoOffset);
      if (!offset) return fail(ErrorCode::kInvalidRequest, "'from' must be an offset, earliest or latest");
      next_ = *offset;
    }
    where_ = {visit_->name, static_cast<PartitionIndex>(partition)};
    deadline_ = steady_now() + Millis(wait);

    BATON_ASSIGN(const TopicPtr topic, visit_->api.topics().find(where_.topic));
    topic_id_ = topic->id;
    if (topic->partition_count > 1 && !request.query.contains("partition")) {
      return fail(ErrorCode::kInvalidRequest,
                  "topic {} has {} partitions; choose one with ?partition=", quote(topic->name),
                  topic->partition_count);
    }
    return check_partition(*topic, where_.partition);
  }

  std::unexpected<Failure> no_leader() const {
    return fail(ErrorCode::kLeaderNotAvailable, "{} has no leader that answers", to_string(where_));
  }

  void fetch() {
    const Result<TopicPtr> topic = visit_->api.topics().find(topic_id_);
    if (!topic) return done_(std::unexpected(topic.error()));
    const NodeId leader = visit_->api.roster()->working_leader((*topic)->partition(where_.partition));
    if (leader == kNoNode) return done_(no_leader());

    const Millis wait = std::max(std::chrono::ceil<Millis>(deadline_ - steady_now()), Millis::zero());
    v1::FetchRequest request;
    request.set_form(v1::RECORD_FORM_BATCHES);
    request.set_max_wait_ms(static_cast<std::int32_t>(wait.count()));
    request.set_max_bytes(
        static_cast<std::int32_t>(visit_->api.limit_fetch(visit_->request.client_id, kPageBytes)));
    v1::FetchPosition& position = *request.add_seek();
    position.set_topic(where_.topic);
    position.set_topic_id(std::string(topic_id_.raw()));
    position.set_partition(where_.partition);
    position.set_offset(next_);
    visit_->ask(leader, request, wait, [self = shared_from_this()](const NodeReply& reply) {
      if (is_refused(self->take(reply), self->done_)) return;
      // A view, or a run of aborted records, can take several fetches to bring anything.
      const Instant patience = self->deadline_ + (self->next_ < self->end_ ? kCallTimeout : Millis::zero());
      if (self->records_.empty() && steady_now() < patience && !self->visit_->client.has_left())
        return self->fetch();
      self->done_(json_response({{"records", std::move(self->records_)},
                                 {"next_offset", std::int64_t{self->next_}},
                                 {"end_offset", std::int64_t{self->end_}}}));
    });
  }

  Status take(const NodeReply& reply) {
    BATON_ASSIGN(const v1::FetchResponse response, take_response<v1::FetchResponse>(reply));
    if (response.partitions().empty()) return no_leader();
    const v1::FetchedPartition& fetched = response.partitions(0);
    BATON_TRY(status_in(fetched));
    const Offset from = std::exchange(next_, fetched.next_offset());
    end_ = fetched.last_stable_offset();
    std::size_t bytes = 0;
    return for_each_placed(where_, fetched.batches(), [&](const PlacedRecord& record) {
      if (record.offset < from) return true;
      if (std::cmp_equal(records_.size(), limit_) || bytes >= kPageBytes) {
        next_ = record.offset;
        return false;
      }
      bytes += BatchBuilder::size_alone({record.timestamp, record.key, record.value, record.headers});
      records_.push_back(json::record_json(record));
      return true;
    });
  }

  const std::shared_ptr<const Visit> visit_;
  Reply done_;
  TopicPartition where_;
  TopicId topic_id_;
  std::int64_t limit_ = 0;
  Instant deadline_;

  Offset next_ = kNoOffset;
  Offset end_ = kNoOffset;
  json::Output records_ = json::Output::array();
};

}  // namespace

void read_records(const Visit& visit, Reply done) {
  std::make_shared<PageRead>(visit, std::move(done))->begin();
}

}  // namespace baton::broker::http_door
