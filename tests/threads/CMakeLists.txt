baton_test_suite(threads LINKS Baton::client baton_proto NEEDS batond)
target_sources(threads_tests PRIVATE ../client/consumer_support.cc ../client/sdk_support.cc)
