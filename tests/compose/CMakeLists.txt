baton_test_suite(compose LINKS nlohmann_json::nlohmann_json NEEDS baton batond)
