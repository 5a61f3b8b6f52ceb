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
  std::shared_ptr<Executor> loop;
  // Whether it has closed its side of the connection. Call it on `loop`.
  std::function<bool()> has_left;
};

// Serves a request that has been admitted, once its body has arrived. It starts on the client's loop.
using Service = std::move_only_function<void(Request request, Callback<Response> done)>;
// Sees only a request's head, so that no body is read for a stranger. It gives a service, or answers itself.
using Admission = std::expected<Service, Response>;
using Handler = std::function<void(Client client, const Request& head, Callback<Admission> done)>;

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
  // Makes a callback for any thread, which calls `method` on the loop if the connection is still there.
  template <typename T>
  Callback<T> on_loop(void (Connection::*method)(T));

  void receive_head();
  void take_admission(Admission admission);
  void receive_body();
  void refuse(const Refusal& refusal);
  void respond(Response response);
  // Calls `next` once the output has been sent.
  void send(void (Connection::*next)());
  void end_response();
  void discard_input();

  // Adds to the input.
  net::Transfer read_once();
  // The same, and returns whether there was any. If not, it calls `next` once there is, or closes the
  // connection.
  bool read_or_await(void (Connection::*next)());
  bool has_left();
  void claim(std::size_t bytes);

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
  std::optional<RequestParser> parser_;
  Service service_;
  std::string output_;
  std::size_t sent_ = 0;
  // For the request's body, and then for the response.
  std::array<Claim, 2> claims_{Claim(memory_.whole), Claim(memory_.share)};
  // These two are about the request that is being served.
  bool keep_alive_ = false;
  bool wants_body_ = true;
};

}  // namespace baton::broker::http_door
