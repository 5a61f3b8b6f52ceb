baton_library(baton_settings
  FOLDERS settings
  MAY_INCLUDE proto storage coordinator broker/settings
  LINKS baton_server_support
  USES tomlplusplus::tomlplusplus)

# The core knows no front door.
baton_library(baton_broker
  FOLDERS . metadata partitions
  MAY_INCLUDE proto storage coordinator broker
  LINKS baton_settings baton_storage baton_coordinator
  USES baton_stored RocksDB::rocksdb-shared)
