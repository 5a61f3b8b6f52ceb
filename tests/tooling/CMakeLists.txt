baton_test_suite(tooling LINKS baton_harness NEEDS baton batond)
