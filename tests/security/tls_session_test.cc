// Two TLS sessions on a pair of sockets that hold less than one send makes.
#include <fcntl.h>
#include <openssl/bio.h>
#include <sys/socket.h>

#include <array>
#include <fstream>
#include <random>

#include "broker/net/tls.h"
#include "tests/support/authority.h"
#include "tests/support/catch.h"
#include "tests/support/descriptor.h"

namespace baton::test {
namespace {

using broker::net::TlsSession;

std::array<Descriptor, 2> narrow_socket_pair() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), "socketpair");
  constexpr int kBufferBytes = 8192;
  for (const int end : ends)
    checked(setsockopt(end, SOL_SOCKET, SO_SNDBUF, &kBufferBytes, sizeof(kBufferBytes)), "setsockopt");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

TEST_CASE("what a TLS session counts as sent arrives without its further help") {
  Authority authority;
  const Authority::Issued issued = authority.issue();
  const TlsFiles files = ok(read_tls_files({authority.certificate(), issued.certificate, issued.key}));
  const std::array<Descriptor, 2> ends = narrow_socket_pair();
  TlsSession server({ok(broker::net::make_server_context(files, broker::ClientAuth::kRequired))},
                    ends[0].number());
  TlsSession client({ok(broker::net::make_client_context(files)), "localhost"}, ends[1].number());

  std::string received;
  const auto drain = [&received](TlsSession& session) {
    std::string room(20'000, '\0');
    while (const std::size_t count = session.receive(room).value()) received.append(room, 0, count);
  };
  for (int flight = 0; flight < 4; ++flight) drain(flight % 2 == 0 ? client : server);
  REQUIRE(!server.is_in_handshake());
  REQUIRE(!client.is_in_handshake());

  std::minstd_rand random(1);
  std::string text(3'000'000, '\0');
  for (char& byte : text) byte = static_cast<char>(random());
  const TempDir folder;
  std::ofstream(folder.path() / "text") << text;
  const Descriptor file(open((folder.path() / "text").c_str(), O_RDONLY));

  std::size_t waits = 0;
  for (std::size_t sent = 0; sent < text.size();) {
    const std::string_view piece =
        std::string_view(text).substr(sent, 1 + (random() % (1U << (random() % 20))));
    const bool is_from_file = random() % 2 == 0;
    std::size_t count = 0;
    while (count == 0) {
      count = (is_from_file ? server.send_file(file.number(), sent, piece.size()) : server.send(piece, false))
                  .value();
      waits += count == 0 ? 1 : 0;
      REQUIRE((server.held_output_bytes() > 0) == (count == 0));
      drain(client);
    }
    sent += count;
    REQUIRE(received.size() == sent);
  }
  CHECK((received == text));
  CHECK(waits > 0);
}

TEST_CASE("TLS records that the peer does not read take bounded memory and then fail the session") {
  using broker::net::SealedRecords;
  const std::array<Descriptor, 2> ends = narrow_socket_pair();
  SealedRecords records(ends[0].number());
  const std::unique_ptr<BIO, decltype(&BIO_free)> output(records.make_output(), BIO_free);
  const std::string alert(31, 'a');
  for (int count = 0; count < 100'000; ++count)
    BIO_write(output.get(), alert.data(), static_cast<int>(alert.size()));
  CHECK(records.held_bytes() <= SealedRecords::kMaxBytes);
  CHECK(records.send(false) == std::errc::no_buffer_space);
}

}  // namespace
}  // namespace baton::test
