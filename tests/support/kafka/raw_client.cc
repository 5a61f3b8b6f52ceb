#include "tests/support/kafka/raw_client.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <csignal>

#include "proto/bytes.h"
#include "tests/support/eventually.h"

namespace baton::test {
namespace {

bool is_closed(ssize_t result) {
  return result == 0 || (result < 0 && (errno == ECONNRESET || errno == EPIPE));
}

}  // namespace

RawClient::RawClient(const std::string& address)
    : socket_(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")) {
  const timeval patience{.tv_sec = std::chrono::duration_cast<std::chrono::seconds>(kPatience).count()};
  setsockopt(socket_.number(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(socket_.number(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const int on = 1;
  setsockopt(socket_.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);

  const std::size_t colon = address.rfind(':');
  const auto port = static_cast<std::uint16_t>(std::stoi(address.substr(colon + 1)));
  sockaddr_in where{.sin_family = AF_INET, .sin_port = htons(port)};
  const std::string host = address.starts_with("localhost:") ? "127.0.0.1" : address.substr(0, colon);
  REQUIRE(inet_pton(AF_INET, host.c_str(), &where.sin_addr) == 1);
  checked(connect(socket_.number(), reinterpret_cast<const sockaddr*>(&where), sizeof where), address);
}

void RawClient::start_tls(const Authority::Issued& own) {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);  // OpenSSL sends without MSG_NOSIGNAL.
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()),
                                                                  SSL_CTX_free);
  tls_.reset(SSL_new(context.get()), SSL_free);
  if (!own.key.empty()) {
    REQUIRE(SSL_use_certificate_chain_file(tls_.get(), own.certificate.c_str()) == 1);
    REQUIRE(SSL_use_PrivateKey_file(tls_.get(), own.key.c_str(), SSL_FILETYPE_PEM) == 1);
  }
  SSL_set_fd(tls_.get(), socket_.number());
  REQUIRE(SSL_connect(tls_.get()) == 1);
}

std::string RawClient::frame_body(kafka::ApiKey key, kafka::Version version, std::string_view body) {
  std::string bytes;
  kafka::encode_request_header({key, version, requests_++, "raw"}, bytes);
  bytes += body;
  return size_field(static_cast<std::int32_t>(bytes.size())) + bytes;
}

bool RawClient::send_bytes(std::string_view bytes) {
  if (tls_) return SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size())) > 0;
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (is_closed(sent)) return false;
    if (sent < 0 && errno == EINTR) continue;
    bytes.remove_prefix(checked(static_cast<int>(sent), "send"));
  }
  return true;
}

std::optional<std::string> RawClient::receive_frame() {
  std::string bytes(sizeof(std::int32_t), '\0');
  if (!receive_exactly(bytes)) return std::nullopt;
  bytes.resize(load_big_endian<std::int32_t>(bytes.data()));
  if (!receive_exactly(bytes)) return std::nullopt;
  return bytes;
}

bool RawClient::receive_exactly(std::string& bytes) {
  for (std::size_t filled = 0; filled < bytes.size();) {
    const std::size_t left = bytes.size() - filled;
    const ssize_t received = tls_ ? SSL_read(tls_.get(), bytes.data() + filled, static_cast<int>(left))
                                  : recv(socket_.number(), bytes.data() + filled, left, 0);
    if (is_closed(received)) return false;
    if (received < 0 && errno == EINTR) continue;
    filled += checked(static_cast<int>(received), "recv");
  }
  return true;
}

void RawClient::stop_sending() { shutdown(socket_.number(), SHUT_WR); }

std::string RawClient::own_address() const {
  sockaddr_in own{};
  socklen_t size = sizeof own;
  checked(getsockname(socket_.number(), reinterpret_cast<sockaddr*>(&own), &size), "getsockname");
  return fmt::format("127.0.0.1:{}", ntohs(own.sin_port));
}

std::string size_field(std::int32_t size) {
  std::string field;
  ByteWriter(field).int32(size);
  return field;
}

}  // namespace baton::test
