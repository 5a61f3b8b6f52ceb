baton_test_suite(client LINKS Baton::client NEEDS batond)
