#pragma once

#include <baton/mirror.h>

#include <string>
#include <vector>

// What `baton mirror` prints. Text ends in a newline, and JSON does not.
namespace baton::cli {

std::string to_text(const MirrorPlan& plan);
std::string to_text(const MirrorStatus& mirror);
// The outcome of a promotion.
std::string to_text(const std::vector<MirroredTopic>& topics);

std::string to_json(const MirrorPlan& plan);
std::string to_json(const std::vector<MirrorStatus>& mirrors);
std::string to_json(const std::vector<MirroredTopic>& topics);

}  // namespace baton::cli
