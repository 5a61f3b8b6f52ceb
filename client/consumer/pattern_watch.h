#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/consumer/context.h"

namespace baton::client {

// Whether a topic's name is wanted.
using TopicFilter = std::function<bool(const std::string&)>;

// Wants the names that `expression` matches as a whole. Fails with kInvalidArgument.
Result<TopicFilter> compile_pattern(const std::string& expression);

// Lists the cluster's topics now and then every metadata.max.age.ms, and reports those that pass a filter.
class PatternWatch {
 public:
  // Receives sorted names, none of an internal topic, with the state locked.
  using Handler = std::function<void(std::vector<std::string>)>;

  PatternWatch(Context& context, TopicFilter filter, Handler on_listed);

 private:
  void list();
  void on_answer(const Result<v1::MetadataResponse>& response);

  Context& context_;
  TopicFilter filter_;
  Handler on_listed_;
  Pending work_;
};

}  // namespace baton::client
