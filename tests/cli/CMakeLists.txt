baton_test_suite(cli LINKS baton_cli nlohmann_json::nlohmann_json NEEDS baton batond)
