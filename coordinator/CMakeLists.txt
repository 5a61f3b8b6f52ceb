baton_library(baton_coordinator
  FOLDERS . incremental
  MAY_INCLUDE proto coordinator
  LINKS baton_server_support
  USES baton_assignors PkgConfig::baton_re2 RocksDB::rocksdb-shared)
