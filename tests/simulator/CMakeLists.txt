baton_test_suite(simulator LINKS baton_coordinator baton_assignors)
target_sources(simulator_tests PRIVATE ../coordinator/fakes.cc)
