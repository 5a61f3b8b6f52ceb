baton_test_suite(differential LINKS baton_kafka_test_support PkgConfig::baton_re2 NEEDS batond)
