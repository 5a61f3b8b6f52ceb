#pragma once

#include "base/result.h"
#include "broker/daemon/command_line.h"
#include "broker/daemon/process.h"

namespace baton::broker {

// A node's whole life: reads its settings, recovers, serves until it is told to stop, and shuts down. Or else
// the one job that the command line asks for.
Status run_node(const CommandLine& command_line, Signals& signals);

}  // namespace baton::broker
