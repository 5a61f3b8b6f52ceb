#include "tools/cli/protobuf_decoder.h"

#include <google/protobuf/compiler/importer.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/descriptor_database.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>

#include <filesystem>

#include <absl/strings/match.h>
#include "base/small_file.h"
#include "base/text.h"
#include "proto/bytes.h"
#include "tools/cli/console.h"
#include "tools/cli/table.h"

namespace baton::cli {
namespace {

namespace pb = google::protobuf;

constexpr std::size_t kMaxSchemaBytes = std::size_t{64} << 20;
constexpr const char* kTypePrefix = "type.googleapis.com";

class FirstError final : public pb::compiler::MultiFileErrorCollector {
 public:
  void AddError(const std::string& file, int line, int /*column*/, const std::string& message) override {
    // The files that Protobuf itself has are looked for among the user's first.
    if (!first.empty() || file.starts_with("google/protobuf/")) return;
    first = line < 0 ? fmt::format("{}: {}", file, message)
                     : fmt::format("{}, line {}: {}", file, line + 1, message);
  }

  std::string first;
};

// A message cannot begin with a zero, which is how Confluent's framing does: then come the schema's id and a
// list of numbers that picks the type.
std::string_view without_framing(std::string_view bytes) {
  if (!bytes.starts_with('\0')) return bytes;
  ByteReader frame(bytes);
  frame.raw(1 + sizeof(std::int32_t));
  for (std::int32_t numbers = frame.varint(); numbers > 0 && frame.ok(); --numbers) frame.varint();
  return frame.ok() ? frame.rest() : bytes;
}

// The parser sets a field of the wrong kind aside, as it does one that the schema lacks.
Status check_fields(const pb::Message& message, bool& has_unknown) {
  const pb::Reflection& reflection = *message.GetReflection();
  const pb::UnknownFieldSet& unknown = reflection.GetUnknownFields(message);
  for (int i = 0; i < unknown.field_count(); ++i) {
    has_unknown = true;
    const pb::FieldDescriptor* field = message.GetDescriptor()->FindFieldByNumber(unknown.field(i).number());
    if (field != nullptr &&
        (field->enum_type() == nullptr || unknown.field(i).type() != pb::UnknownField::TYPE_VARINT))
      return fail(ErrorCode::kInvalidRecord, "its field {} is no {}", field->full_name(), field->type_name());
  }
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) BATON_TRY(check_fields(reflection.GetMessage(message, field), has_unknown));
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i)
      BATON_TRY(check_fields(reflection.GetRepeatedMessage(message, field, i), has_unknown));
  }
  return {};
}

}  // namespace

struct ProtobufDecoder::Schema {
  // Each of these returns the names of the files that it has added.
  std::vector<std::string> add_source(const std::filesystem::path& file,
                                      const std::vector<std::string>& folders) {
    for (const std::string& folder : folders) tree.MapPath("", folder);
    tree.MapPath("", file.parent_path());
    std::string name;
    std::string shadow;
    if (tree.DiskFileToVirtualFile(file, &name, &shadow) != pb::compiler::DiskSourceTree::SUCCESS)
      name = file.filename();
    return {name};
  }

  std::vector<std::string> add_descriptor_set(const std::string& bytes, const std::string& file) {
    pb::FileDescriptorSet set;
    if (!set.ParseFromString(bytes) || set.file().empty())
      fail_usage("--proto: {} is no descriptor set, and its name does not end in .proto", quote(file));
    std::vector<std::string> names;
    for (const pb::FileDescriptorProto& each : set.file()) {
      if (descriptors.Add(each) && !each.name().starts_with("google/protobuf/")) names.push_back(each.name());
    }
    return names;
  }

  const pb::Descriptor& find_type(const std::vector<std::string>& files,
                                  const std::optional<std::string>& wanted) const {
    std::vector<std::string> names;
    std::vector<const pb::Descriptor*> fitting;
    for (const std::string& name : files) {
      const pb::FileDescriptor* file = pool.FindFileByName(name);
      if (file == nullptr)
        fail_usage("--proto: {}", errors.first.empty() ? "cannot load " + name : errors.first);
      for (int i = 0; i < file->message_type_count(); ++i) {
        names.push_back(file->message_type(i)->full_name());
        if (!wanted || wanted == file->message_type(i)->name()) fitting.push_back(file->message_type(i));
      }
    }
    if (const pb::Descriptor* named = wanted ? pool.FindMessageTypeByName(*wanted) : nullptr) return *named;
    if (fitting.size() == 1) return *fitting.front();
    if (names.empty()) fail_usage("--proto: the file defines no message");
    fail_usage("--message must be one of {}", joined(names));
  }

  FirstError errors;
  pb::compiler::DiskSourceTree tree;
  pb::compiler::SourceTreeDescriptorDatabase sources{&tree};
  pb::SimpleDescriptorDatabase descriptors;
  pb::DescriptorPoolDatabase built_in{*pb::DescriptorPool::generated_pool()};
  pb::MergedDescriptorDatabase all{{&descriptors, &sources, &built_in}};
  pb::DescriptorPool pool{&all, sources.GetValidationErrorCollector()};
  pb::DynamicMessageFactory factory;
  std::unique_ptr<pb::util::TypeResolver> resolver{
      pb::util::NewTypeResolverForDescriptorPool(kTypePrefix, &pool)};
  std::unique_ptr<pb::Message> message;
};

ProtobufDecoder::ProtobufDecoder(const std::string& file, const std::optional<std::string>& type,
                                 const std::vector<std::string>& import_folders)
    : schema_(std::make_unique<Schema>()) {
  // The library would say on standard error what the failures here say too.
  pb::SetLogHandler(nullptr);
  schema_->sources.RecordErrorsTo(&schema_->errors);
  const Result<std::string> bytes = SmallFileReader{"a schema", kMaxSchemaBytes}.read(file);
  if (!bytes) fail_usage("--proto: {}", bytes.error().message);
  const bool is_source = absl::EndsWithIgnoreCase(file, ".proto");
  if (is_source && bytes->contains('\0'))
    fail_usage("--proto: {} has NUL bytes, as UTF-16 has; save it as UTF-8", quote(file));
  const std::vector<std::string> files =
      is_source ? schema_->add_source(file, import_folders) : schema_->add_descriptor_set(*bytes, file);
  schema_->message.reset(schema_->factory.GetPrototype(&schema_->find_type(files, type))->New());
}

ProtobufDecoder::~ProtobufDecoder() = default;

Result<std::string> ProtobufDecoder::decode(std::string_view bytes) {
  pb::Message& message = *schema_->message;
  const std::string& type = message.GetDescriptor()->full_name();
  const auto misfit = [&type](std::string_view cause) {
    return fail(ErrorCode::kInvalidRecord, "the value is no {}: {}", type, cause);
  };
  if (!message.ParsePartialFromString(std::string(without_framing(bytes))))
    return misfit("it is not Protobuf, or a field of it has another type");
  if (!message.IsInitialized()) return misfit("it lacks " + message.InitializationErrorString());
  bool has_unknown = false;
  if (const Status fit = check_fields(message, has_unknown); !fit) return misfit(fit.error().message);
  if (has_unknown && !std::exchange(has_warned_, true))
    print_warning(fmt::format("some values have fields that {} lacks, which are not shown", type));

  pb::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string json;
  const auto printed =
      pb::util::BinaryToJsonString(schema_->resolver.get(), fmt::format("{}/{}", kTypePrefix, type),
                                   message.SerializeAsString(), &json, options);
  if (!printed.ok()) return misfit(printed.message().ToString());
  return json;
}

}  // namespace baton::cli
