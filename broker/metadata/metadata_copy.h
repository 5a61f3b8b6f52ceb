#pragma once

#include <map>
#include <string>

#include "base/server/failure_log.h"
#include "broker/metadata/store.h"
#include "storage/files/change_file.h"

namespace baton::stored {
class MetadataChange;
}  // namespace baton::stored

namespace baton::broker {

// The data folder's copy of the metadata. It shows whether the store has gone back in time, and is what the
// store is then rebuilt from. Not thread-safe, and every call blocks.
class MetadataCopy {
 public:
  // Empty if the folder has none. Of a damaged copy it gives the part before the damage.
  static Result<Entries> read(const std::string& data_dir);
  static Status remove(const std::string& data_dir);

  explicit MetadataCopy(const std::string& data_dir);

  // The first call gives every entry, and replaces what the folder had. A failure is only logged, since a
  // node with a full disk must still follow the metadata; the next call makes up for it.
  void record(const Entries& changes);

 private:
  Status write(const Entries& changes, Revision previous, bool must_sync);

  storage::ChangeFile file_;
  bool is_file_current_ = false;
  std::map<std::string, Entry> entries_;
  Revision revision_ = kAbsent;
  FailureLog failures_{"cannot update this folder's copy of the metadata"};
};

void encode_entries(const Entries& entries, stored::MetadataChange& out);
Entries decode_entries(const stored::MetadataChange& change);

}  // namespace baton::broker
