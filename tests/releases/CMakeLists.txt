baton_test_suite(releases LINKS Baton::client NEEDS batond)
