baton_test_suite(tooling)
