baton_library(baton_coordinator
  FOLDERS .
  MAY_INCLUDE proto coordinator
  LINKS baton_server_support
  USES RocksDB::rocksdb-shared)
