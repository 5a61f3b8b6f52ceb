#include "broker/net/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <absl/strings/strip.h>
#include <algorithm>
#include <array>
#include <tuple>
#include <utility>
#include <vector>

#include "base/host_kind.h"

namespace baton::broker::net {
namespace {

constexpr std::size_t kRecordBytes = SSL3_RT_MAX_PLAIN_LENGTH;
constexpr std::size_t kBytesPerSend = 8 * kRecordBytes;

// OpenSSL's reasons are positive, so the faults of a certificate are negated.
class TlsErrors final : public std::error_category {
 public:
  const char* name() const noexcept override { return "tls"; }

  std::string message(int code) const override {
    if (code < 0) return fmt::format("its certificate is refused: {}", X509_verify_cert_error_string(-code));
    if (code == SSL_R_WRONG_VERSION_NUMBER || code == SSL_R_HTTP_REQUEST)
      return "it speaks plain text, but this port takes TLS";
    const char* reason = ERR_reason_error_string(ERR_PACK(ERR_LIB_SSL, 0, code));
    return fmt::format("TLS failed: {}", reason != nullptr ? reason : "no reason is known");
  }
};

std::error_code protocol_failure(const SSL* session) {
  static const TlsErrors category;
  const auto verdict = static_cast<int>(SSL_get_verify_result(session));
  return {verdict != X509_V_OK ? -verdict : std::max(ERR_GET_REASON(ERR_peek_last_error()), 1), category};
}

using Input = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

Input input_of(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

std::vector<Certificate> certificates_in(const std::string& text) {
  std::vector<Certificate> all;
  const Input input = input_of(text);
  while (X509* next = PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr))
    all.emplace_back(next, X509_free);
  ERR_clear_error();
  return all;
}

bool load(SSL_CTX* context, const TlsFiles& tls) {
  const std::vector<Certificate> authorities = certificates_in(tls.authority);
  const std::vector<Certificate> chain = certificates_in(tls.certificate);
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(input_of(tls.key).get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  const auto trust = [context](const Certificate& each) {
    return X509_STORE_add_cert(SSL_CTX_get_cert_store(context), each.get()) == 1;
  };
  const auto append = [context](const Certificate& each) {
    return SSL_CTX_add1_chain_cert(context, each.get()) == 1;
  };
  return !chain.empty() && std::ranges::all_of(authorities, trust) &&
         SSL_CTX_use_certificate(context, chain.front().get()) == 1 &&
         std::all_of(chain.begin() + 1, chain.end(), append) &&
         SSL_CTX_use_PrivateKey(context, key.get()) == 1;
}

int verify_mode(ClientAuth demand) {
  if (demand == ClientAuth::kNone) return SSL_VERIFY_NONE;
  return SSL_VERIFY_PEER | (demand == ClientAuth::kRequired ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0);
}

Result<TlsContext> make_context(const SSL_METHOD* side, const TlsFiles& tls, int verification) {
  SSL_CTX* context = SSL_CTX_new(side);
  TlsContext owner(context, SSL_CTX_free);
  if (context == nullptr || !load(context, tls)) {
    const char* reason = ERR_reason_error_string(ERR_get_error());
    return fail(ErrorCode::kInvalidConfig, "cannot use ssl.certificate.location: {}",
                reason != nullptr ? reason : "it is malformed");
  }
  // As in gRPC, a certificate in ssl.ca.location is trusted even if it is not a root.
  X509_STORE_set_flags(SSL_CTX_get_cert_store(context), X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // Every frame has a length, so a close without notice hides nothing. Without resumed sessions, each
  // connection's certificate is checked afresh.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  // Otherwise each record takes two system calls.
  SSL_CTX_set_read_ahead(context, 1);
  SSL_CTX_set_default_read_buffer_len(context, 4 * kRecordBytes);
  SSL_CTX_set_verify(context, verification, nullptr);
  return owner;
}

}  // namespace

TlsSession::TlsSession(const TlsRole& role, int descriptor)
    : sealed_(descriptor), session_(SSL_new(role.context.get()), SSL_free) {
  SSL* const session = session_.get();
  BATON_CHECK(session != nullptr && SSL_set_rfd(session, descriptor) == 1);
  SSL_set0_wbio(session, sealed_.make_output());
  const std::string host(absl::StripSuffix(role.server_name, "."));
  if (host.empty()) {
    SSL_set_accept_state(session);
    return;
  }
  SSL_set_connect_state(session);
  BATON_CHECK(SSL_set1_host(session, host.c_str()) == 1);
  if (!is_ip_address(host)) SSL_set_tlsext_host_name(session, host.c_str());
}

TlsSession::~TlsSession() {
  if (!failure_ && !is_in_handshake()) SSL_shutdown(session_.get());
  std::ignore = sealed_.send(/*more_follows=*/false);
  ERR_clear_error();
}

Transfer TlsSession::attempt(const auto& operation) {
  if (failure_) return std::unexpected(failure_);
  if (ERR_peek_error() != 0) ERR_clear_error();
  std::size_t count = 0;
  if (operation(&count) == 1) return count;
  const int outcome = SSL_get_error(session_.get(), 0);
  if (outcome == SSL_ERROR_WANT_READ || outcome == SSL_ERROR_WANT_WRITE) return 0;
  failure_ = outcome == SSL_ERROR_SSL ? protocol_failure(session_.get())
                                      : std::make_error_code(std::errc::connection_reset);
  return std::unexpected(failure_);
}

// Each read gives at most one record. A failure after some bytes is reported by the next call.
Transfer TlsSession::receive(std::span<char> room) {
  std::size_t filled = 0;
  Transfer read;
  do {
    read = attempt([&](std::size_t* count) {
      return SSL_read_ex(session_.get(), &room[filled], room.size() - filled, count);
    });
    filled += read.value_or(0);
  } while (read.value_or(0) > 0 && filled < room.size() && SSL_has_pending(session_.get()) == 1);
  has_filled_room_ = filled == room.size();
  // Reading makes records too: those of the handshake, and the alert that explains a failure.
  if (must_write_to_receive()) {
    const std::error_code error = sealed_.send(/*more_follows=*/false);
    if (!failure_) failure_ = error;
  }
  return filled > 0 ? filled : read;
}

Transfer TlsSession::send(std::string_view bytes, bool more_follows) {
  if (sealed_plain_bytes_ == 0) {
    const std::size_t size = std::min(bytes.size(), kBytesPerSend);
    sealed_.reserve_for(size);
    const Transfer written =
        attempt([&](std::size_t* count) { return SSL_write_ex(session_.get(), bytes.data(), size, count); });
    if (!written) return written;
    sealed_plain_bytes_ = *written;
  }
  return finish_sending(more_follows);
}

Transfer TlsSession::send_file(int file, std::uint64_t position, std::size_t size) {
  if (sealed_plain_bytes_ > 0) return finish_sending(/*more_follows=*/false);
  std::array<char, kBytesPerSend> plain;  // NOLINT(*-member-init): it is read into at once.
  const ssize_t count = pread(file, plain.data(), std::min(size, plain.size()), static_cast<off_t>(position));
  if (count <= 0) return std::unexpected(std::make_error_code(std::errc::io_error));
  return send({plain.data(), static_cast<std::size_t>(count)}, /*more_follows=*/false);
}

Transfer TlsSession::finish_sending(bool more_follows) {
  if (!failure_) failure_ = sealed_.send(more_follows);
  if (failure_) return std::unexpected(failure_);
  return sealed_.empty() ? std::exchange(sealed_plain_bytes_, 0) : 0;
}

bool TlsSession::is_in_handshake() const { return SSL_is_init_finished(session_.get()) == 0; }

std::string TlsSession::client_certificate() const {
  const X509* certificate = SSL_get0_peer_certificate(session_.get());
  if (certificate == nullptr || is_in_handshake() || SSL_get_verify_result(session_.get()) != X509_V_OK)
    return "";
  const Input text(BIO_new(BIO_s_mem()), BIO_free);
  BUF_MEM* written = nullptr;
  BATON_CHECK(PEM_write_bio_X509(text.get(), certificate) == 1 && BIO_get_mem_ptr(text.get(), &written) == 1);
  return {written->data, written->length};
}

// A receive() that left room has taken every whole record that OpenSSL had, and part of one is no use.
bool TlsSession::holds_input() const {
  return failure_ || (has_filled_room_ && SSL_has_pending(session_.get()) == 1);
}

bool TlsSession::must_write_to_receive() const { return !sealed_.empty() && sealed_plain_bytes_ == 0; }

Result<TlsContext> make_server_context(const TlsFiles& tls, ClientAuth client_auth) {
  return make_context(TLS_server_method(), tls, verify_mode(client_auth));
}

Result<TlsContext> make_client_context(const TlsFiles& tls) {
  BATON_ASSIGN(TlsContext context, make_context(TLS_client_method(), tls, SSL_VERIFY_PEER));
  if (tls.authority.empty()) SSL_CTX_set_default_verify_paths(context.get());
  return context;
}

}  // namespace baton::broker::net
