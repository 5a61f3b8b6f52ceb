baton_test_suite(views LINKS Baton::client baton_broker baton_kafka_test_support NEEDS batond)
