baton_test_suite(threads LINKS baton_sdk_test_support NEEDS batond)
