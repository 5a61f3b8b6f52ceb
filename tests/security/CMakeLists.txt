baton_test_suite(security
  LINKS Baton::client baton_http_door baton_kafka_test_support gRPC::grpc++ protobuf::libprotobuf OpenSSL::Crypto
  NEEDS baton batond)
