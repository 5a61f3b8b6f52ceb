#pragma once

#include "tests/support/descriptor.h"
#include "tests/support/process.h"

namespace baton::test {

// A started process that leads a process group, and the parent's non-blocking ends of its pipes.
struct Child {
  pid_t pid = -1;
  Descriptor in;
  Descriptor out;
  Descriptor err;
};

// The kernel kills the child when the calling thread ends. Tests use Process, not this.
Child spawn(const Arguments& arguments, const ProcessOptions& options);

}  // namespace baton::test
