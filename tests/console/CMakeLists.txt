baton_test_suite(console LINKS Baton::client baton_kafka_test_support nlohmann_json::nlohmann_json NEEDS baton batond)
