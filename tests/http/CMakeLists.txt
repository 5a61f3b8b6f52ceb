baton_test_suite(http LINKS baton_sdk_test_support baton_kafka_test_support nlohmann_json::nlohmann_json
  NEEDS baton batond)
