#pragma once

namespace baton::cli {

// Runs one `baton` command. Returns the exit code: 0, 1 for a failure, or 2 for a mistake in the arguments.
int run_command_line(int argc, const char* const* argv);

}  // namespace baton::cli
