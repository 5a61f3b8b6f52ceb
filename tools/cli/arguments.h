#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <limits>

#include "base/clock.h"
#include "base/text.h"
#include "proto/view_settings.h"
#include "tools/cli/commands.h"
#include "tools/cli/units.h"

// The kinds of flags and arguments that commands take.
namespace baton::cli::grammar {

// Turns one argument into a value and stores it, or throws UsageError. CLI11's own conversions would read
// "010" as octal and an empty argument as an absent one.
using Store = std::function<void(const std::string& argument)>;

template <typename Target>
Store text(Target& target) {
  return [&target](const std::string& argument) { target = argument; };
}

template <typename Target>
Store nonempty_text(Target& target) {
  return [&target](const std::string& argument) {
    if (argument.empty()) fail_usage("it cannot be empty");
    target = argument;
  };
}

inline Store texts(std::vector<std::string>& target) {
  return [&target](const std::string& argument) { target.push_back(argument); };
}

template <typename Integer>
Integer parse_number(std::string_view argument, Integer least) {
  const std::optional<std::int64_t> value = parse_integer(argument);
  if (!value || *value < least) fail_usage("{} is not a whole number from {} up", quote(argument), least);
  if (*value > std::numeric_limits<Integer>::max()) fail_usage("{} is too large", *value);
  return static_cast<Integer>(*value);
}

template <typename Integer>
Store number(std::optional<Integer>& target, int least) {
  return [&target, least](const std::string& argument) { target = parse_number<Integer>(argument, least); };
}

inline std::vector<std::string_view> nonempty_list(std::string_view argument) {
  std::vector<std::string_view> parts = split_list(argument);
  if (parts.empty()) fail_usage("it cannot be empty");
  return parts;
}

inline Store partition_list(std::vector<PartitionIndex>& target) {
  return [&target](const std::string& argument) {
    for (const auto part : nonempty_list(argument)) target.push_back(parse_number<PartitionIndex>(part, 0));
  };
}

inline Store address_list(std::vector<std::string>& target) {
  return [&target](const std::string& argument) {
    const std::vector<std::string_view> parts = nonempty_list(argument);
    target.assign(parts.begin(), parts.end());
  };
}

inline Store named_values(NamedValues& target) {
  return [&target](const std::string& argument) {
    const std::size_t equals = argument.find('=');
    if (equals == 0 || equals == std::string::npos) fail_usage("{} is not NAME=VALUE", quote(argument));
    target.emplace_back(argument.substr(0, equals), argument.substr(equals + 1));
  };
}

// As named_values(), for settings that may have units.
inline Store settings(NamedValues& target) {
  return [&target](const std::string& argument) {
    named_values(target)(argument);
    auto& [name, value] = target.back();
    value = without_units(name, value);
  };
}

inline Store signed_number(std::optional<std::int64_t>& target) {
  return [&target](std::string_view argument) {
    target = parse_integer(argument.substr(argument.starts_with('+') && !argument.contains('-') ? 1 : 0));
    if (!target) fail_usage("{} is not a whole number, such as -100 or 5", quote(argument));
  };
}

template <typename Target>
Store position(Target& target) {
  return [&target](const std::string& argument) {
    const std::optional<Position> parsed = parse_position(argument, wall_now());
    if (!parsed) {
      fail_usage(
          "{} is not earliest, latest, an offset, a time such as 2025-03-01T14:30Z or an age such as 15m",
          quote(argument));
    }
    target = *parsed;
  };
}

inline Store tombstones(std::optional<ViewTombstones>& target) {
  return [&target](const std::string& argument) {
    const Result<ViewTombstones> parsed = parse_view_tombstones(argument);
    if (!parsed) fail_usage("{}", parsed.error().message);
    target = *parsed;
  };
}

template <typename Target>
Store bytes(Target& target) {
  return [&target](const std::string& argument) {
    const std::optional<std::uint64_t> parsed = parse_bytes(argument);
    if (!parsed) fail_usage("{} is not a number of bytes, such as 4096, 500K, 50M or 1G", quote(argument));
    target = *parsed;
  };
}

inline Store duration(Millis& target) {
  return [&target](const std::string& argument) {
    const std::optional<Millis> parsed = parse_duration(argument);
    if (!parsed) fail_usage("{} is not a duration, such as 90s or 1h30m", quote(argument));
    target = *parsed;
  };
}

// A flag that takes one value; or, if `names` has no dash, a positional argument.
inline CLI::Option* add(CLI::App* command, const std::string& names, const std::string& value_name,
                        const Store& store, const std::string& description) {
  const auto store_all = [store, name = names.substr(names.rfind(',') + 1)](const CLI::results_t& arguments) {
    try {
      for (const std::string& argument : arguments) store(argument);
    } catch (const UsageError& error) {
      fail_usage("{}: {}", name, error.what());
    }
    return true;
  };
  return command->add_option(names, CLI::callback_t(store_all), description)->type_name(value_name);
}

// A flag that may be repeated.
inline CLI::Option* add_many(CLI::App* command, const std::string& names, const std::string& value_name,
                             const Store& store, const std::string& description) {
  return add(command, names, value_name, store, description + " (repeatable)")->take_all();
}

inline void add_name(CLI::App* command, const std::string& name, std::string& target) {
  add(command, name, "", nonempty_text(target), "")->required();
}

inline CLI::Option* add_names(CLI::App* command, const std::string& name, std::vector<std::string>& target,
                              const std::string& description) {
  return add(command, name, "", texts(target), description)->expected(1, -1)->allow_extra_args();
}

inline void add_partitions(CLI::App* command, std::vector<PartitionIndex>& target) {
  add_many(command, "-p,--partition", "N,...", partition_list(target), "Only these partitions");
}

inline void add_properties(CLI::App* command, std::string_view client, ClientProperties& target) {
  add_many(command, "-X,--property", "NAME=VALUE", settings(target.flags),
           fmt::format("A {} option", client));
  add(command, "--properties", "FILE", nonempty_text(target.file),
      fmt::format("A Kafka-style file of {} options; flags override it", client));
}

inline void add_match(CLI::App* command, std::vector<std::string>& target) {
  add_many(command, "--match", "FIELD=PATTERN", texts(target), "Only records whose key or header.NAME fits");
}

inline void add_output_flags(CLI::App* command, OutputOptions& target) {
  CLI::Option* separator = add(command, "--key-separator", "S", text(target.key_separator),
                               "Print the key and S before each value");
  add(command, "--null-marker", "TEXT", text(target.null_marker), "Print TEXT for a null key or value");
  add(command, "-f,--format", "FORMAT", nonempty_text(target.format),
      R"(As in kcat, such as '%p@%o %k=%s\n')")
      ->excludes(separator);
  CLI::Option* schema = add(command, "--proto", "FILE", nonempty_text(target.schema_file),
                            "Decode values by this .proto file or descriptor set");
  add(command, "--message", "TYPE", nonempty_text(target.message_type),
      "Their type, unless the file has only one")
      ->needs(schema);
  add_many(command, "-I,--proto-path", "FOLDER", texts(target.import_folders), "Where the file's imports are")
      ->needs(schema);
}

inline void add_dry_run(CLI::App* command, bool& target) {
  command->add_flag("--dry-run", target, "Show the new offsets, and change nothing");
}

template <typename Options>
void add_setting_changes(CLI::App* command, Options& target) {
  add_many(command, "-c,--config", "NAME=VALUE", settings(target.settings), "Change a setting");
  add_many(command, "--reset", "NAME", texts(target.settings_to_reset), "Return a setting to its default");
}

}  // namespace baton::cli::grammar
