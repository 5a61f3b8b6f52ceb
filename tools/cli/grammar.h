#pragma once

#include <any>
#include <map>
#include <typeindex>

#include "tools/cli/arguments.h"
#include "tools/cli/help_text.h"

// The commands of `baton`, with their flags and arguments.
namespace baton::cli::grammar {

// Holds the options that the arguments fill in, and remembers which command they named.
class Commands {
 public:
  // `root` must outlive it.
  explicit Commands(CLI::App& root) : root_(root) {}

  CLI::App* root() { return &root_; }

  // The commands of one family share these.
  template <typename Options>
  Options& options() {
    return std::any_cast<Options&>(options_.try_emplace(typeid(Options), Options()).first->second);
  }

  CLI::App* add_family(const std::string& name, const help::Page& page) {
    return add_page(&root_, name, page)->require_subcommand(1);
  }

  template <typename Options>
  CLI::App* add(CLI::App* parent, const std::string& name, const help::Page& page,
                void (*function)(const GlobalOptions&, const Options&), const Options& options) {
    return add_page(parent, name, page)->callback([this, function, &options] {
      chosen_ = [function, &options](const GlobalOptions& global) { function(global, options); };
    });
  }

  // Once the arguments have been parsed.
  void run_chosen(const GlobalOptions& global) const { chosen_(global); }

 private:
  static CLI::App* add_page(CLI::App* parent, const std::string& name, const help::Page& page) {
    return parent->add_subcommand(name, std::string(page.summary))
        ->group("Commands")
        ->fallthrough()
        ->footer(fmt::format("{}\n\n{}", page.details, help::kGlobalFlags));
  }

  CLI::App& root_;
  std::map<std::type_index, std::any> options_;
  std::function<void(const GlobalOptions&)> chosen_;
};

void add_topic_commands(Commands& commands);
void add_view_commands(Commands& commands);
void add_produce(Commands& commands);
void add_consume(Commands& commands);
void add_search(Commands& commands);
void add_demo(Commands& commands);
void add_bench_commands(Commands& commands);
void add_dump(Commands& commands);
void add_group_commands(Commands& commands);
void add_queue_commands(Commands& commands);
void add_transaction_commands(Commands& commands);
void add_cluster_commands(Commands& commands);
void add_quota_commands(Commands& commands);
void add_mirror_commands(Commands& commands);
void add_user_commands(Commands& commands);
void add_acl_commands(Commands& commands);

}  // namespace baton::cli::grammar
