baton_test_suite(client LINKS Baton::client baton_proto NEEDS batond)
