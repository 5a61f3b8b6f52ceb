# librdkafka starts its threads with C11's thrd_create, which crashes GCC's ThreadSanitizer.
if(NOT BATON_SANITIZERS MATCHES thread)
  baton_test_suite(bench LINKS nlohmann_json::nlohmann_json NEEDS baton batond load_benchmark)
endif()
