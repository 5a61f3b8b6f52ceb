#pragma once

#include <baton/view.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/connection.h"

namespace baton::cli {

// The arguments of `baton view ...`. Each command reads only its own.
struct ViewOptions {
  std::string name;
  std::string source;
  std::vector<std::string> match;
  std::optional<std::int32_t> lanes;
  std::optional<ViewTombstones> tombstones;
  bool if_not_exists = false;
  bool if_exists = false;
};

void create_view(const GlobalOptions& global, const ViewOptions& options);
void list_views(const GlobalOptions& global, const ViewOptions& options);
void describe_view(const GlobalOptions& global, const ViewOptions& options);
void delete_view(const GlobalOptions& global, const ViewOptions& options);

}  // namespace baton::cli
