#include "client/consumer/pattern_watch.h"

#include <re2/re2.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/text.h"
#include "client/net/cluster.h"
#include "client/net/rpc.h"

namespace baton::client {

Result<TopicFilter> compile_pattern(const std::string& expression) {
  if (expression.empty()) return fail(ErrorCode::kInvalidArgument, "an empty pattern matches no topic");
  const auto pattern = std::make_shared<const RE2>(expression, RE2::Quiet);
  if (!pattern->ok()) {
    return fail(ErrorCode::kInvalidArgument, "the pattern {} is not a regular expression: {}",
                quote(expression), printable(pattern->error()));
  }
  return TopicFilter([pattern](const std::string& name) { return RE2::FullMatch(name, *pattern); });
}

PatternWatch::PatternWatch(Context& context, TopicFilter filter, Handler on_listed)
    : context_(context), filter_(std::move(filter)), on_listed_(std::move(on_listed)) {
  list();
}

void PatternWatch::list() {
  v1::MetadataRequest request;
  request.set_all_topics(true);
  request.set_omit_partitions(true);
  work_ = context_.cluster.call_any(rpc::kMetadata, std::move(request), kNever,
                                    context_.step([this](auto response) { on_answer(response); }));
}

void PatternWatch::on_answer(const Result<v1::MetadataResponse>& response) {
  work_ = context_.loop().after(context_.options.metadata_max_age, [this] { list(); });
  if (const Status status = outcome_of(response); !status) {
    return context_.cluster.warn_retrying(status.error());
  }
  std::vector<std::string> names;
  for (const v1::TopicMetadata& topic : response->topics()) {
    if (!topic.internal() && !topic.has_view() && filter_(topic.name())) names.push_back(topic.name());
  }
  std::ranges::sort(names);
  on_listed_(std::move(names));
}

}  // namespace baton::client
