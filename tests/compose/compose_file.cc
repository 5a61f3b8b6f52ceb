#include "tests/compose/compose_file.h"

#include <nlohmann/json.hpp>
#include <stdexcept>

namespace baton::test {
namespace {

using Json = nlohmann::json;

void expect(bool condition, const Json& part) {
  if (!condition) throw std::runtime_error("the tests cannot imitate this: " + part.dump());
}

// The output is a compose file again, so a dollar sign is still doubled in it.
std::string unescape(std::string text) {
  for (std::size_t at = text.find("$$"); at != std::string::npos; at = text.find("$$", at + 1)) {
    text.erase(at, 1);
  }
  return text;
}

Service parse_service(const Json& json) {
  Service service{.image = json.at("image"),
                  .restart = json.value("restart", ""),
                  .command = json.at("command"),
                  .environment = json.value("environment", Variables{})};
  if (json.contains("healthcheck")) {
    const Json& test = json.at("healthcheck").at("test");
    expect(test.at(0) == "CMD", test);
    service.health_check.assign(test.begin() + 1, test.end());
  }
  const Json dependencies = json.value("depends_on", Json::object());
  for (const auto& [name, dependency] : dependencies.items()) {
    expect(dependency.at("condition") == "service_healthy", dependency);
    service.depends_on.push_back(name);
  }
  for (const Json& port : json.value("ports", Json::array())) {
    service.ports.push_back({.host_ip = port.value("host_ip", "0.0.0.0"),
                             .published = std::stoi(port.at("published").get<std::string>()),
                             .target = port.at("target")});
  }
  for (const Json& volume : json.value("volumes", Json::array())) {
    expect(volume.at("type") == "volume" && service.volume.empty(), volume);
    service.volume = volume.at("source");
    service.mount_point = volume.at("target");
  }
  return service;
}

}  // namespace

Services read_compose_file(const Variables& variables, const std::string& profile) {
  // The flags keep a developer's own .env and override files out.
  Arguments command{"docker-compose", "--file=docker-compose.yml", "--env-file=/dev/null"};
  if (!profile.empty()) command.push_back("--profile=" + profile);
  command.insert(command.end(), {"config", "--format=json"});
  const Outcome outcome = Process(command, {.environment = variables}).wait();
  if (outcome.exit_code != 0 || !outcome.err.empty()) throw std::runtime_error(outcome.err);

  const Json file = Json::parse(unescape(outcome.out));
  Services services;
  for (const auto& [name, service] : file.at("services").items()) services[name] = parse_service(service);
  return services;
}

}  // namespace baton::test
