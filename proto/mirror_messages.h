#pragma once

#include <baton/mirror.h>

// Mirrors to and from Protobuf. These are templates, so that this header needs no generated one.
namespace baton {

template <typename Message>
void encode_mirror_source(const MirrorSource& source, Message& out) {
  out.mutable_brokers()->Add(source.brokers.begin(), source.brokers.end());
  out.set_tls(source.tls);
  out.set_skips_host_check(!source.checks_host);
  out.set_authority(source.authority);
  out.set_certificate(source.certificate);
  out.set_key(source.key);
  out.set_mechanism(source.mechanism);
  out.set_user(source.user);
  out.set_password(source.password);
}

template <typename Message>
MirrorSource decode_mirror_source(const Message& in) {
  return {{in.brokers().begin(), in.brokers().end()},
          in.tls(),
          !in.skips_host_check(),
          in.authority(),
          in.certificate(),
          in.key(),
          in.mechanism(),
          in.user(),
          in.password()};
}

template <typename Message>
void encode_mirror_definition(const MirrorDefinition& mirror, Message& out) {
  out.set_name(mirror.name);
  encode_mirror_source(mirror.source, *out.mutable_source());
  out.set_topics(mirror.topics);
  out.set_groups(mirror.groups);
  out.set_copies_acls(mirror.copies_acls);
  out.set_bytes_per_second(mirror.bytes_per_second);
}

template <typename Message>
MirrorDefinition decode_mirror_definition(const Message& in) {
  return {in.name(),        decode_mirror_source(in.source()),
          in.topics(),      in.groups(),
          in.copies_acls(), in.bytes_per_second()};
}

// These two are for any message with a list called `aborted`.
template <typename Message>
void encode_aborted(const std::vector<AbortedOnPromotion>& aborted, Message& out) {
  for (const AbortedOnPromotion& each : aborted) {
    auto& added = *out.add_aborted();
    added.set_partition(each.partition);
    added.set_producer_id(each.producer_id);
    added.set_first_offset(each.first_offset);
  }
}

template <typename Message>
std::vector<AbortedOnPromotion> decode_aborted(const Message& in) {
  std::vector<AbortedOnPromotion> aborted;
  for (const auto& each : in.aborted())
    aborted.push_back({each.partition(), each.producer_id(), each.first_offset()});
  return aborted;
}

}  // namespace baton
