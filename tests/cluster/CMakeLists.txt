baton_test_suite(cluster LINKS baton_kafka_test_support NEEDS baton batond clock_shim)
