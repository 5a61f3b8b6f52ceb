baton_test_suite(faults LINKS Baton::client baton_proto NEEDS batond clock_shim)
