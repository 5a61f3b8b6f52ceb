#pragma once

#include "broker/metadata/catalog.h"
#include "broker/peers/leader_queries.h"
#include "coordinator/ports.h"

namespace baton::broker {

// The cluster's topics, as the groups' coordinator sees them.
class GroupCatalog final : public coordinator::TopicCatalog {
 public:
  // The references must outlive it.
  GroupCatalog(const Catalog& catalog, const LeaderQueries& leaders, Scheduler& threads)
      : catalog_(catalog), leaders_(leaders), strand_(threads) {}

  std::optional<coordinator::CatalogTopic> find(std::string_view name) const override;
  std::vector<std::string> names() const override;
  bool may_describe(const std::string& user, const std::string& host, std::string_view topic) const override;
  bool has_rules_by_host(const std::string& user) const override {
    return catalog_.access().has_rules_by_host(user);
  }
  coordinator::ConsumerGroupSettings settings_of(std::string_view group_id) const override;
  bool is_queue(std::string_view group_id) const override;
  void find_ends(std::vector<std::string> topics, Callback<coordinator::PartitionEnds> done) const override;

 private:
  const Catalog& catalog_;
  const LeaderQueries& leaders_;
  mutable Strand strand_;
};

}  // namespace baton::broker
