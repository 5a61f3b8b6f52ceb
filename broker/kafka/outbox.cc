#include "broker/kafka/outbox.h"

#include <array>
#include <cstdint>
#include <utility>

#include "proto/bytes.h"

namespace baton::broker::kafka_door {
namespace {

// Below this size, copying bytes together is cheaper than another system call.
constexpr std::size_t kSmallPieceBytes = std::size_t{64} << 10;
// Sending this much takes about as long as a small request takes from end to end.
constexpr std::size_t kBytesPerTurn = std::size_t{512} << 10;

}  // namespace

void Outbox::add(std::string_view header, Answer body) {
  std::size_t size = header.size() + body.bytes.size();
  for (const Answer::Splice& splice : body.splices) size += splice.records.size();
  std::array<char, sizeof(std::int32_t)> size_field{};
  store_big_endian(size_field.data(), static_cast<std::int32_t>(size));
  unsent_bytes_ += size_field.size() + size;

  copy({size_field.data(), size_field.size()});
  copy(header);
  const std::string_view bytes = body.bytes;
  std::size_t position = 0;
  for (Answer::Splice& splice : body.splices) {
    copy(bytes.substr(position, splice.position - position));
    position = splice.position;
    adopt(std::move(splice.records));
  }
  copy(bytes.substr(position));
}

bool Outbox::holds_much_memory() const {
  return claim_.amount() + sockets_claim_.amount() >= kSmallPieceBytes;
}

void Outbox::copy(std::string_view bytes) {
  if (bytes.empty()) return;
  if (pieces_.empty() || pieces_.back().slice.file || pieces_.back().size() >= kSmallPieceBytes) {
    pieces_.emplace_back();
  }
  pieces_.back().bytes += bytes;
  claim_.resize(claim_.amount() + bytes.size());
}

void Outbox::adopt(storage::ReadResult records) {
  if (records.slice.size == 0 && records.buffer.size() < kSmallPieceBytes) return copy(records.buffer);
  claim_.resize(claim_.amount() + records.buffer.size());
  pieces_.push_back({std::move(records.buffer), std::move(records.slice)});
}

std::error_code Outbox::send(net::Socket& socket) {
  const std::size_t unsent_before = unsent_bytes_;
  while (!pieces_.empty() && unsent_before - unsent_bytes_ < kBytesPerTurn) {
    if (const std::error_code error = send_from_first_piece(socket)) return error;
    if (sent_of_first_ < pieces_.front().size()) continue;
    claim_.resize(claim_.amount() - pieces_.front().bytes.size());
    pieces_.pop_front();
    sent_of_first_ = 0;
  }
  return {};
}

std::error_code Outbox::send_from_first_piece(net::Socket& socket) {
  Piece& piece = pieces_.front();
  if (!piece.slice.refresh()) return std::make_error_code(std::errc::bad_message);
  const std::size_t left = piece.size() - sent_of_first_;
  const net::Transfer sent =
      piece.slice.file
          ? socket.send_file(piece.slice.file->descriptor(), piece.slice.position + sent_of_first_, left)
          : socket.send(std::string_view(piece.bytes).substr(sent_of_first_), pieces_.size() > 1);
  sockets_claim_.resize(socket.held_output_bytes());
  if (!sent) return sent.error();
  if (*sent == 0) return std::make_error_code(std::errc::resource_unavailable_try_again);
  sent_of_first_ += *sent;
  unsent_bytes_ -= *sent;
  return {};
}

}  // namespace baton::broker::kafka_door
