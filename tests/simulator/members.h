#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/simulator/world.h"

namespace baton::test::simulator {

// A model of one client process. Destroying it is a crash.
class Member {
 public:
  struct Profile {
    std::string name;  // Unique.
    std::string instance_id{};
    std::string assignor{};
    std::vector<std::string> topics{};
    // A planted mistake: it says that it has released a partition, and goes on consuming it.
    bool lies = false;
  };

  Member(World& world, Profile profile);
  virtual ~Member();
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;

  virtual void tick() = 0;
  // Says goodbye. Destroy it next.
  virtual void leave() = 0;
  virtual void subscribe(std::vector<std::string> topics) { profile_.topics = std::move(topics); }
  virtual void lose_connection();

  const std::string& id() const { return id_; }
  const std::vector<std::string>& topics() const { return profile_.topics; }
  std::vector<TopicPartition> consumed() const;

 protected:
  struct Turn {
    Offset number = 0;
    coordinator::Generation epoch = 0;
  };

  void start(const TopicPartition& where, coordinator::Generation epoch = 0);
  // Returns the partition's last commit.
  coordinator::PartitionCommit stop(const TopicPartition& where);
  void stop_all();
  void take_new_id();
  void commit(const ConnectionPtr& connection, coordinator::Generation generation);

  World& world_;
  Profile profile_;
  std::string id_;
  ConnectionPtr connection_;
  std::map<TopicPartition, Turn> turns_;

 private:
  int id_count_ = 0;
};

inline constexpr Millis kSessionTimeout{2000};
inline constexpr Millis kRebalanceTimeout{3000};

// As the SDK under the incremental protocol; as a Kafka client under KIP-848; as a cooperative classic
// client.
std::unique_ptr<Member> make_stream_member(World& world, Member::Profile profile);
std::unique_ptr<Member> make_heartbeat_member(World& world, Member::Profile profile);
std::unique_ptr<Member> make_classic_member(World& world, Member::Profile profile);

}  // namespace baton::test::simulator
