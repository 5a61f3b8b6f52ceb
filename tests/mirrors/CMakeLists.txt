baton_test_suite(mirrors LINKS baton_sdk_test_support baton_broker nlohmann_json::nlohmann_json NEEDS baton batond)
