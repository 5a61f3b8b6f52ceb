baton_test_suite(client LINKS baton_sdk_test_support NEEDS batond)
