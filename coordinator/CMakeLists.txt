baton_library(baton_coordinator
  FOLDERS . classic groups incremental queues runtime transactions
  MAY_INCLUDE base proto coordinator
  LINKS baton_base_server baton_proto absl::btree
  USES baton_assignors PkgConfig::baton_re2 RocksDB::rocksdb-shared)
