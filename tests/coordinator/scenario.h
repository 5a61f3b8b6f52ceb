#pragma once

#include <string>
#include <string_view>

namespace baton::test {

// Plays a scenario on a SimulatedNode, and returns it with what really happened below each "----".
// tests/scenarios/README.md describes the language. Throws on a line that it does not understand.
std::string play_scenario(std::string_view script);

}  // namespace baton::test
