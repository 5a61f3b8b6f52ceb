#pragma once

#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <string>

#include "tests/support/sdk/sdk_support.h"
#include "tests/support/web.h"

namespace baton::test::http {

using Json = nlohmann::json;

struct Answer {
  int status = 0;
  Json body;

  // The body of a request that must have succeeded.
  Json ok() const {
    INFO(body.dump());
    REQUIRE(status == 200);
    return body;
  }

  // As in "404 there is no such page".
  std::string refusal() const {
    return fmt::format("{} {}", status, body.value("/error/message"_json_pointer, body.dump()));
  }
};

// One node's HTTP API, by curl.
class Api {
 public:
  explicit Api(const BrokerProcess& broker) : base_("http://" + broker.http_address() + "/v1/") {}

  Answer get(const std::string& path, const Arguments& flags = {}) const {
    const WebReply reply = http_get(base_ + path, flags);
    return {reply.status, reply.status == 0 ? Json::object() : Json::parse(reply.body)};
  }

  Answer post_text(const std::string& path, const std::string& body, const Arguments& headers = {},
                   const std::string& type = "application/json") const {
    const TempDir folder;
    const std::string file = folder.path() / "body";
    std::ofstream(file) << body;
    Arguments flags{"--data-binary", "@" + file, "--header", "Content-Type: " + type};
    for (const std::string& header : headers) flags.insert(flags.end(), {"--header", header});
    return get(path, flags);
  }

  Answer post(const std::string& path, const Json& body, const Arguments& headers = {}) const {
    return post_text(path, body.dump(), headers);
  }

  // `records` is the text of the array's items.
  Answer publish(const std::string& topic, const std::string& records, const Arguments& headers = {}) const {
    return post_text("topics/" + topic + "/records", R"({"records":[)" + records + "]}", headers);
  }

 private:
  std::string base_;
};

// One member of each of an array's objects, as compact JSON.
inline std::string each(const Json& objects, const std::string& member) {
  Json values = Json::array();
  for (const Json& object : objects) values.push_back(object.at(member));
  return values.dump();
}

struct Node {
  BrokerProcess broker{{.settings = {{"num.partitions", "1"}, {"offsets.topic.num.partitions", "1"}}}};
  Admin admin = sdk::admin_of(broker);
  Api api{broker};

  std::vector<std::string> stored(const std::string& topic = "orders") const {
    return sdk::stored_values(broker, {topic, 0});
  }
};

using Strings = std::vector<std::string>;

}  // namespace baton::test::http
