baton_test_suite(cluster_clients
  LINKS baton_sdk_test_support baton_broker nlohmann_json::nlohmann_json
  NEEDS baton batond)

# CTest runs it only when it is given this configuration, as `tools/test --upgrade` does.
add_test(NAME "cluster_clients:upgrade" CONFIGURATIONS upgrade COMMAND cluster_clients_tests [upgrade])
set_tests_properties("cluster_clients:upgrade" PROPERTIES LABELS upgrade)
