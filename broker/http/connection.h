#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>

#include "base/server/budget.h"
#include "broker/http/message.h"
#include "broker/net/server.h"

namespace baton::broker::http_door {

struct Client {
  HostPort address;
  std::string certificate;  // As Socket gives it.
};

using Handler = std::function<void(const Client& client, const Request& request, Callback<Response> done)>;

// Pages count against the node's memory. They have a share of it even when it is spent, since the metrics are
// needed most then.
struct PageMemory {
  std::shared_ptr<Budget> whole;
  std::shared_ptr<Budget> share = std::make_shared<Budget>(whole->limit() / 4);
};

// One client's requests, one at a time. It lives on one loop, and is owned by the tasks that wait for it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // `handler` must outlive the loop's thread.
  Connection(const Handler& handler, std::shared_ptr<net::Loop> loop, std::unique_ptr<net::Socket> socket,
             HostPort peer, PageMemory memory)
      : handler_(handler),
        loop_(std::move(loop)),
        socket_(std::move(socket)),
        peer_(std::move(peer)),
        memory_(std::move(memory)) {}

  // The first request has `timeout` to arrive.
  void start(Millis timeout);

 private:
  void receive();
  void serve(Request request);
  void respond(const Request& request, Response response);
  void send();
  // An empty `cause` is not logged.
  void close_after(Millis timeout, std::string_view cause);
  void close(std::string_view cause);
  void complain(std::string_view cause) const;

  const Handler& handler_;
  const std::shared_ptr<net::Loop> loop_;
  std::unique_ptr<net::Socket> socket_;  // Null once closed.
  const HostPort peer_;

  const PageMemory memory_;
  std::string input_;
  std::string output_;
  std::array<Claim, 2> output_claims_{Claim(memory_.whole), Claim(memory_.share)};
  std::size_t sent_ = 0;
  bool keep_alive_ = false;
};

}  // namespace baton::broker::http_door
