baton_test_suite(security
  LINKS baton_sdk_test_support baton_http_door baton_kafka_test_support gRPC::grpc++ protobuf::libprotobuf OpenSSL::Crypto
  NEEDS baton batond clock_shim)
