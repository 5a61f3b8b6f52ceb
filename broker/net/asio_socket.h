#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <memory>

#include "broker/net/census.h"
#include "broker/net/socket.h"
#include "broker/net/tls.h"

// This header is heavy, and only for this folder.
namespace baton::broker::net {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using SystemError = boost::system::error_code;

// Gives a new connection the options that all have. It fails if the other end has gone already.
SystemError configure(Tcp::socket& socket);

// `census` has admitted the connection, or is null. TLS waits for start_tls().
std::unique_ptr<Socket> make_socket(Tcp::socket socket, std::shared_ptr<Census> census, TlsRole tls);

}  // namespace baton::broker::net
