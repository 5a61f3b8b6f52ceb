baton_test_suite(broker LINKS baton_broker)
