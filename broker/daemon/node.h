#pragma once

#include "base/result.h"
#include "broker/daemon/command_line.h"
#include "broker/daemon/process.h"

namespace baton::broker {

// A node's whole life: reads its settings, recovers, serves until `stop`, and shuts down.
Status run_node(const CommandLine& command_line, StopSignal& stop);

}  // namespace baton::broker
