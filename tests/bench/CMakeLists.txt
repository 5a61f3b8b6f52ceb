baton_test_suite(bench LINKS nlohmann_json::nlohmann_json NEEDS batond load_benchmark)
