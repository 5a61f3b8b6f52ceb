baton_test_suite(coordinator LINKS baton_coordinator RocksDB::rocksdb-shared)
