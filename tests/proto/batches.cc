#include "tests/proto/batches.h"

#include <fmt/core.h>

#include <utility>

#include "proto/batch_builder.h"
#include "proto/record_reader.h"

namespace baton::test {
namespace {

using namespace std::string_view_literals;

constexpr std::array kPythonBatches{
    // none
    "0000000000000000000000b80000000002953582590000000000020000018bcfe569f40000018bcfe56b8400000000000000"
    "4d00030000002800000003ea010000000c757365722d37a00170616964706169647061696470616964706169647061696470"
    "6169647061696470616964706169647061696470616964706169647061696470616964706169647061696470616964706169"
    "64706169640608747970650a6f726465720a656d70747900086e756c6c010e00a006020100000e009f0604000100"sv,
    // gzip
    "000000000000000000000081000000000250f8a80e0001000000020000018bcfe569f40000018bcfe56b8400000000000000"
    "4d000300000028000000031f8b0800a86c2e6b02ff7bc5c8c0c0c0535a9c5aa46bbe80b1203133859a988da3a4b220952bbf"
    "2825b5882b35b7a0a4928123af342787918f61011b13d06a3e86f96c2c0c8c0c007e6863e287000000"sv,
    // snappy
    "00000000000000000000008a0000000002ef98f3970002000000020000018bcfe569f40000018bcfe56b8400000000000000"
    "4d0003000000280000000382534e4150505900000000010000000100000045870144ea010000000c757365722d37a0017061"
    "6964fe04002e0400a00608747970650a6f726465720a656d70747900086e756c6c010e00a006020100000e009f0604000100"sv,
    // lz4
    "00000000000000000000008a00000000024404e5cc0003000000020000018bcfe569f40000018bcfe56b8400000000000000"
    "4d0003000000280000000304224d18684087000000000000000342000000ff03ea010000000c757365722d37a00170616964"
    "040039f01a0608747970650a6f726465720a656d70747900086e756c6c010e00a006020100000e009f060400010000000000"sv,
    // zstd
    "00000000000000000000007d000000000299ab128a0004000000020000018bcfe569f40000018bcfe56b8400000000000000"
    "4d0003000000280000000328b52ffd20871d0200b403ea010000000c757365722d37a001706169640608747970650a6f7264"
    "65720a656d70747900086e756c6c010e00a006020100000e009f0604000100010072d48501"sv,
};

std::string sample_value() {
  std::string value;
  for (int i = 0; i < 20; ++i) value += "paid";
  return value;
}

std::string show(NullableBytes bytes) { return bytes ? fmt::format("'{}'", *bytes) : "null"; }

}  // namespace

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (; !hex.empty(); hex.remove_prefix(2)) {
    bytes += static_cast<char>(std::stoi(std::string(hex.substr(0, 2)), nullptr, 16));
  }
  return bytes;
}

std::string sample_batch(Compression codec) {
  const std::vector<HeaderView> headers{{"type", "order"}, {"empty", ""}, {"null", std::nullopt}};
  BatchBuilder builder;
  builder.append(
      {.timestamp = kSampleTime + 500, .key = "user-7", .value = sample_value(), .headers = headers});
  builder.append({.timestamp = kSampleTime + 900, .value = ""});
  builder.append({.timestamp = kSampleTime + 100, .key = ""});
  return std::move(builder).finish(codec, kSampleProducer);
}

std::string python_sample_batch(Compression codec) {
  return from_hex(kPythonBatches.at(static_cast<std::size_t>(codec)));
}

std::vector<std::string> sample_records() {
  return {"0 +500 'user-7' '" + sample_value() + "' type='order' empty='' null=null", "1 +900 null ''",
          "2 +100 '' null"};
}

Result<std::vector<std::string>> describe_records(std::string_view batch) {
  BATON_ASSIGN(const BatchView view, BatchView::parse(batch));
  BATON_TRY(view.verify_checksum());
  BATON_ASSIGN(RecordReader records, RecordReader::open(view));
  std::vector<std::string> lines;
  while (const RecordView* record = records.next()) {
    std::string& line =
        lines.emplace_back(fmt::format("{} {:+} {} {}", record->offset, record->timestamp - kSampleTime,
                                       show(record->key), show(record->value)));
    for (const HeaderView& header : record->headers)
      line += fmt::format(" {}={}", header.name, show(header.value));
  }
  BATON_TRY(records.status());
  return lines;
}

std::string with_payload(std::string_view batch, std::string_view payload) {
  std::string changed(batch.substr(0, kBatchHeaderBytes));
  changed += payload;
  seal_batch(changed);
  return changed;
}

}  // namespace baton::test
