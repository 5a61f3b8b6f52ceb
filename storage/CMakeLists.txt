# Partition logs. The broker needs only log_store.h and the headers that it includes.
baton_library(baton_storage
  FOLDERS . cleaning durability files log recovery repair segments transactions
  MAY_INCLUDE base proto storage
  LINKS baton_base_server baton_proto)
