#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "base/acl_rules.h"
#include "base/credentials.h"
#include "base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/json_output.h"
#include "tools/cli/table.h"

namespace baton::cli {
namespace {

std::string ask_without_echo(const char* prompt, termios usual) {
  termios quiet = usual;
  // Without ISIG, Ctrl-C cannot leave the terminal silent. It makes the line invalid instead.
  quiet.c_lflag = (quiet.c_lflag & ~static_cast<tcflag_t>(ECHO | ISIG)) | ECHONL;
  quiet.c_cc[VEOL] = usual.c_cc[VINTR];
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &quiet);
  std::fputs(prompt, stderr);
  std::string line(kMaxPasswordBytes + 2, '\0');
  line.resize(static_cast<std::size_t>(std::max<ssize_t>(read(STDIN_FILENO, line.data(), line.size()), 0)));
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &usual);
  if (line.ends_with('\n')) line.pop_back();
  require(check_password(line));
  return line;
}

std::string read_new_password() {
  if (termios usual{}; tcgetattr(STDIN_FILENO, &usual) == 0) {
    std::string password = ask_without_echo("New password: ", usual);
    if (ask_without_echo("Again: ", usual) != password) fail_command("the two passwords differ");
    return password;
  }
  Result<std::string> password = read_password_file(stdin, "standard input");
  if (!password) fail_command("{}", password.error().message);
  return *password;
}

AclOperation parse_operation(std::string_view text) {
  std::vector<std::string_view> names;
  for (int number = 0; number <= std::to_underlying(AclOperation::kIdempotentWrite); ++number) {
    const auto operation = static_cast<AclOperation>(number);
    if (to_string(operation).empty()) continue;
    if (equals_ignoring_case(text, to_string(operation))) return operation;
    names.push_back(to_string(operation));
  }
  fail_usage("{} is no operation{} (see `baton acl add --help`)", quote(text), nearest_hint(text, names));
}

// Rules in which only the resource is filled in.
std::vector<Acl> resources_in(const AclOptions& options) {
  std::vector<Acl> resources;
  const auto add = [&](ResourceType type, const std::string& name) {
    const bool is_prefix = name.size() > 1 && name.ends_with('*');
    resources.push_back({.resource_type = type,
                         .pattern_type = is_prefix ? PatternType::kPrefixed : PatternType::kLiteral,
                         .name = name.substr(0, name.size() - (is_prefix ? 1 : 0))});
  };
  for (const std::string& topic : options.topics) add(ResourceType::kTopic, topic);
  for (const std::string& group : options.groups) add(ResourceType::kGroup, group);
  for (const std::string& id : options.transactional_ids) add(ResourceType::kTransactionalId, id);
  if (options.cluster) add(ResourceType::kCluster, kClusterResource);
  return resources;
}

// Each operation on each resource that has it.
std::vector<Acl> rules_in(const AclOptions& options) {
  const std::vector<Acl> resources = resources_in(options);
  if (resources.empty())
    fail_usage("say what the rule is about, with --topic, --group, --transactional-id or --cluster");
  std::vector<Acl> rules;
  for (const std::string& name : options.operations) {
    const AclOperation operation = parse_operation(name);
    const std::size_t count_before = rules.size();
    for (Acl rule : resources) {
      if (operation != AclOperation::kAll &&
          std::ranges::count(operations_on(rule.resource_type), operation) == 0)
        continue;
      rule.user = options.user.value();
      rule.operation = operation;
      rule.permission = options.deny ? AclPermission::kDeny : AclPermission::kAllow;
      rule.host = options.host.value_or(kAclWildcard);
      if (const Status valid = check_acl(rule); !valid) throw UsageError(valid.error().message);
      rules.push_back(std::move(rule));
    }
    if (rules.size() == count_before)
      fail_usage("{} is no operation on a {}", name, to_string(resources.front().resource_type));
  }
  return rules;
}

void print_rules(const GlobalOptions& global, const std::vector<Acl>& acls, std::string_view verb = {}) {
  if (global.json) return print_line(to_json(acls));
  Table table({{"USER"}, {"PERMISSION"}, {"OPERATION"}, {"RESOURCE"}, {"NAME"}, {"HOST"}});
  for (const Acl& acl : acls) {
    const std::string name = acl.name + (acl.pattern_type == PatternType::kPrefixed ? "*" : "");
    table.add_row({acl.user, std::string(to_string(acl.permission)), std::string(to_string(acl.operation)),
                   std::string(to_string(acl.resource_type)),
                   acl.resource_type == ResourceType::kCluster ? "" : name, acl.host});
  }
  print((verb.empty() ? "" : fmt::format("{} {}:\n", verb, counted(std::ssize(acls), "rule"))) +
        table.render());
}

}  // namespace

void set_user(const GlobalOptions& global, const UserOptions& options) {
  if (const Status named = check_user_name(options.name); !named) throw UsageError(named.error().message);
  Admin admin = connect(global);
  const bool is_new = admin.set_user(options.name, read_new_password());
  if (global.json) return print_line(flat_json({{"user", options.name}, {"created", is_new}}));
  print_line(fmt::format("{} user {}.", is_new ? "Created" : "Set the password of", options.name));
}

void list_users(const GlobalOptions& global, const UserOptions& /*options*/) {
  const std::vector<std::string> users = connect(global).list_users();
  if (global.json) return print_line(users_json(users));
  Table table({{"USER"}});
  for (const std::string& user : users) table.add_row({user});
  print(table.render());
}

void delete_user(const GlobalOptions& global, const UserOptions& options) {
  Admin admin = connect(global);
  const bool existed =
      succeeds([&] { admin.delete_user(options.name); }, ErrorCode::kResourceNotFound, options.if_exists);
  if (const std::vector<Acl> left = admin.describe_acls({.user = options.name}); !left.empty()) {
    print_warning(fmt::format("a new user of that name would get its {}; see `baton acl delete`",
                              counted(std::ssize(left), "rule")));
  }
  if (global.json) return print_line(flat_json({{"user", options.name}, {"deleted", existed}}));
  print_line(fmt::format("{} user {}.", existed ? "Deleted" : "There is no", options.name));
}

void add_acls(const GlobalOptions& global, const AclOptions& options) {
  const std::vector<Acl> rules = rules_in(options);
  connect(global).create_acls(rules);
  print_rules(global, rules, "Added");
}

void list_acls(const GlobalOptions& global, const AclOptions& options) {
  print_rules(global, connect(global).describe_acls({.user = options.user}));
}

void delete_acls(const GlobalOptions& global, const AclOptions& options) {
  std::vector<AclFilter> filters;
  if (options.operations.empty()) {
    if (!resources_in(options).empty() || options.deny || options.host)
      fail_usage("name the operations too, or only the user");
    filters.push_back({.user = options.user});
  } else {
    for (const Acl& rule : rules_in(options)) {
      filters.push_back({rule.user, rule.resource_type, rule.pattern_type, rule.name, rule.operation,
                         rule.permission, rule.host});
    }
  }
  Admin admin = connect(global);
  std::vector<Acl> deleted;
  for (const AclFilter& filter : filters)
    std::ranges::move(admin.delete_acls(filter), std::back_inserter(deleted));
  if (deleted.empty()) fail_command("there is no such rule; see `baton acl list`");
  print_rules(global, deleted, "Deleted");
}

}  // namespace baton::cli
