baton_test_suite(cluster_clients
  LINKS Baton::client baton_broker nlohmann_json::nlohmann_json
  NEEDS baton batond)
