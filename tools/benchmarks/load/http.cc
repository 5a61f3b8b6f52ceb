#include "tools/benchmarks/load/http.h"

#include <fmt/core.h>
#include <httplib.h>

#include <stdexcept>
#include <utility>

#include "base/base64.h"

namespace baton::load::http {
namespace {

std::string as_json(std::optional<std::string_view> bytes) {
  return bytes ? fmt::format(R"({{"base64":"{}"}})", to_base64(*bytes)) : "null";
}

class HttpWriter final : public Writer {
 public:
  HttpWriter(const std::string& address, const std::string& topic)
      : client_("http://" + address), path_("/v1/topics/" + topic + "/records") {
    client_.set_keep_alive(true);
    client_.set_tcp_nodelay(true);
  }

  void send(std::optional<std::string_view> key, std::string_view value) override {
    const httplib::Result answer = client_.Post(
        path_, fmt::format(R"({{"records":[{{"key":{},"value":{}}}]}})", as_json(key), as_json(value)),
        "application/json");
    if (!answer || answer->status != 200)
      throw std::runtime_error(answer ? answer->body : httplib::to_string(answer.error()));
  }

  // send() has waited for the answer already.
  void flush() override {}
  void check() override {}

 private:
  httplib::Client client_;
  const std::string path_;
};

class HttpClients final : public Clients {
 public:
  HttpClients(std::string address, std::string topic)
      : address_(std::move(address)), topic_(std::move(topic)) {}

  std::unique_ptr<Writer> writer() override { return std::make_unique<HttpWriter>(address_, topic_); }
  std::unique_ptr<Reader> reader(From /*from*/) override { throw std::runtime_error("http only writes"); }
  std::unique_ptr<Committer> committer(const std::string& /*group*/) override {
    throw std::runtime_error("http only writes");
  }

 private:
  const std::string address_;
  const std::string topic_;
};

}  // namespace

std::unique_ptr<Clients> clients(const std::string& address, const std::string& topic) {
  return std::make_unique<HttpClients>(address, topic);
}

}  // namespace baton::load::http
