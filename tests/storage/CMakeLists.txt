baton_test_suite(storage LINKS baton_storage)
