// Owns a test broker until its input ends, so that a test can see what a crash leaves behind.

#include <baton/testing.h>

#include <cstdio>

int main() {
  const baton::testing::Broker broker;
  std::printf("%s\n%s\n", broker.address().c_str(), broker.data_dir().c_str());
  std::fflush(stdout);
  std::getchar();
}
