#include "broker/mirrors/source_socket.h"

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>

#include "base/clock.h"
#include "base/host_kind.h"
#include "broker/settings/listener.h"
#include "proto/bytes.h"

namespace baton::broker {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using SystemError = boost::system::error_code;

constexpr Millis kConnectTimeout{3000};
// For each piece of a frame, so that a large one may take longer on a slow link.
constexpr Millis kSilenceTimeout{15'000};
constexpr std::size_t kPieceBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxFrameBytes = std::size_t{256} << 20;

class AsioSourceSocket final : public SourceSocket {
 public:
  explicit AsioSourceSocket(std::stop_token stop) : stop_(std::move(stop)) {}

  Status connect(const HostPort& broker, const MirrorSource& source) {
    Tcp::resolver::results_type found;
    BATON_TRY(wait_for(kConnectTimeout, [&](auto done) {
      resolver_.async_resolve(broker.host, std::to_string(broker.port),
                              [&found, done](const SystemError& error, auto results) {
                                found = std::move(results);
                                done(error);
                              });
    }));
    BATON_TRY(wait_for(kConnectTimeout, [&](auto done) { asio::async_connect(socket_, found, done); }));
    SystemError ignored;
    socket_.set_option(Tcp::no_delay(true), ignored);
    return source.tls ? start_tls(broker.host, source) : Status();
  }

  Result<std::string> exchange(std::string_view frame) override {
    std::string bytes;
    ByteWriter(bytes).bytes(frame);
    BATON_TRY(
        transfer([&](auto& stream, auto done) { asio::async_write(stream, asio::buffer(bytes), done); }));
    BATON_ASSIGN(const std::string size_field, receive(sizeof(std::int32_t)));
    const auto size = load_big_endian<std::uint32_t>(size_field.data());
    if (size_field.starts_with("\x15\x03"))
      return fail(ErrorCode::kNetworkException, "it speaks TLS; set security.protocol in the properties");
    if (size > kMaxFrameBytes)
      return fail(ErrorCode::kNetworkException, "it does not speak Kafka's protocol");
    return receive(size);
  }

 private:
  Status start_tls(const std::string& host, const MirrorSource& source) {
    asio::ssl::context context(asio::ssl::context::tls_client);
    SystemError error;
    source.authority.empty() ? context.set_default_verify_paths(error)
                             : context.add_certificate_authority(asio::buffer(source.authority), error);
    if (!error && !source.certificate.empty())
      context.use_certificate_chain(asio::buffer(source.certificate), error);
    // An encrypted key must fail, where OpenSSL would ask the terminal.
    context.set_password_callback([](std::size_t, auto) { return std::string(); });
    if (!error && !source.key.empty())
      context.use_private_key(asio::buffer(source.key), asio::ssl::context::pem, error);
    if (error) return fail(ErrorCode::kInvalidConfig, "the certificates cannot be used: {}", error.message());

    SSL* const session = tls_.emplace(socket_, context).native_handle();
    SSL_set_min_proto_version(session, TLS1_2_VERSION);
    SSL_set_verify(session, SSL_VERIFY_PEER, nullptr);
    if (!is_ip_address(host)) SSL_set_tlsext_host_name(session, host.c_str());
    if (source.checks_host) BATON_CHECK(SSL_set1_host(session, host.c_str()) == 1);
    const Status shaken = wait_for(
        kConnectTimeout, [&](auto done) { tls_->async_handshake(asio::ssl::stream_base::client, done); });
    if (shaken) return {};
    if (const auto verdict = SSL_get_verify_result(session); verdict != X509_V_OK)
      return fail(ErrorCode::kNetworkException, "its certificate is refused: {}",
                  X509_verify_cert_error_string(verdict));
    return fail(ErrorCode::kNetworkException, "TLS failed: {}", shaken.error().message);
  }

  // Memory grows with what arrives, not with the size that was claimed.
  Result<std::string> receive(std::size_t size) {
    std::string bytes;
    while (bytes.size() < size) {
      const std::size_t filled = bytes.size();
      bytes.resize(std::min(size, filled + kPieceBytes));
      BATON_TRY(transfer(
          [&](auto& stream, auto done) { asio::async_read(stream, asio::buffer(bytes) + filled, done); }));
    }
    return bytes;
  }

  Status transfer(const auto& start) {
    return wait_for(kSilenceTimeout, [&](auto done) { tls_ ? start(*tls_, done) : start(socket_, done); });
  }

  // An operation that is given up never goes on, since the context is not run again.
  Status wait_for(Millis timeout, const auto& start) {
    std::optional<SystemError> outcome;
    start([&outcome](const SystemError& error, const auto&... /*result*/) { outcome = error; });
    context_.restart();
    if (!stop_.stop_requested()) context_.run_for(timeout);
    if (!outcome)
      return fail(ErrorCode::kNetworkException, "it did not answer within {} s", timeout.count() / 1000);
    if (*outcome == asio::error::eof || *outcome == asio::error::connection_reset ||
        *outcome == asio::ssl::error::stream_truncated)
      return fail(ErrorCode::kNetworkException,
                  "it closed the connection, as a broker does that stops, or that expects TLS or a log-in");
    if (*outcome) return fail(ErrorCode::kNetworkException, "{}", outcome->message());
    return {};
  }

  const std::stop_token stop_;
  asio::io_context context_{1};
  Tcp::resolver resolver_{context_};
  Tcp::socket socket_{context_};
  std::optional<asio::ssl::stream<Tcp::socket&>> tls_;
  std::stop_callback<std::function<void()>> on_stop_{stop_, [this] { context_.stop(); }};
};

}  // namespace

Result<std::unique_ptr<SourceSocket>> SourceSocket::connect(const HostPort& broker,
                                                            const MirrorSource& source,
                                                            std::stop_token stop) {
  auto socket = std::make_unique<AsioSourceSocket>(std::move(stop));
  BATON_TRY(socket->connect(broker, source));
  return socket;
}

}  // namespace baton::broker
