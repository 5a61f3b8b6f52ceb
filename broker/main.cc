#include <cstdio>
#include <cstdlib>

#include "base/server/log.h"
#include "broker/daemon/command_line.h"
#include "broker/daemon/node.h"
#include "broker/daemon/process.h"

namespace baton::broker {
namespace {

Status run(int argc, const char* const* argv) {
  prepare_process();
  Signals signals;
  BATON_ASSIGN(const CommandLine command_line, parse_command_line(argc, argv));
  if (!command_line.answer) return run_node(command_line, signals);
  std::fputs(command_line.answer->c_str(), stdout);
  return {};
}

}  // namespace
}  // namespace baton::broker

int main(int argc, char** argv) {
  const baton::Status outcome = baton::broker::run(argc, argv);
  if (outcome) return EXIT_SUCCESS;
  baton::log::error("{}", outcome.error().message);
  return EXIT_FAILURE;
}
