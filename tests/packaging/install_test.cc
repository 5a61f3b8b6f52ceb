#include <filesystem>
#include <string>

#include "tests/packaging/workshop.h"
#include "tests/support/catch.h"

namespace baton::test {
namespace {

namespace fs = std::filesystem;

// Installs this build, then moves it, so that nothing can rely on the prefix that it was installed to.
fs::path install(const Workshop& workshop) {
  workshop.out({build_fact("cmake"), "--install", build_folder(), "--prefix", workshop.path() / "first"});
  fs::rename(workshop.path() / "first", workshop.path() / "moved");
  return workshop.path() / "moved";
}

TEST_CASE("a CMake project outside the tree builds and runs against the installed SDK") {
  Workshop workshop;
  const fs::path prefix = install(workshop);
  CHECK(workshop.out({prefix / "bin/baton", "--version"}) == "baton " + build_fact("version") + "\n");

  const std::string search = "-DCMAKE_PREFIX_PATH=" + prefix.string();
  const Outcome too_new = workshop.configure({search, "-DBATON_WANTED_VERSION=999"});
  CHECK(too_new.exit_code != 0);
  CHECK(too_new.err.contains("version: " + build_fact("version")));

  CHECK(workshop.configure({search, "-DBATON_WANTED_VERSION=0.1"}).exit_code == 0);
  const Outcome configured = workshop.configure({search, "-DBATON_WANTED_VERSION=" + build_fact("version")});
  REQUIRE(configured.err.empty());
  workshop.out({build_fact("cmake"), "--build", "build"});

  const std::string batond = read_file(workshop.path() / "build/batond-path");
  CHECK(fs::equivalent(batond, prefix / "bin/batond"));
  workshop.set_variable("BATOND", batond);
  CHECK(workshop.out({"build/application"}) == "received paid\n");
}

TEST_CASE("a program outside the tree builds with pkg-config and runs against the installed SDK") {
  Workshop workshop;
  const fs::path prefix = install(workshop);
  workshop.set_variable("PKG_CONFIG_PATH", prefix / build_fact("libdir") / "pkgconfig");
  CHECK(workshop.out({build_fact("pkg-config"), "--modversion", "baton"}) == build_fact("version") + "\n");

  workshop.out({"sh", "-c",
                R"("$1" -std=c++20 application/main.cc $("$2" --cflags --libs baton-testing) -o app)", "sh",
                build_fact("compiler"), build_fact("pkg-config")});

  workshop.set_variable("BATOND", "");
  workshop.set_variable("PATH", prefix / "bin");
  CHECK(workshop.out({"./app"}) == "received paid\n");
}

TEST_CASE("every public header compiles alone as C++20 and shows no other library") {
  const Workshop workshop;
  const fs::path include = install(workshop) / "include";
  REQUIRE(fs::exists(include / "baton/baton.h"));

  for (const fs::path& header : fs::directory_iterator(include / "baton")) {
    INFO(header);
    workshop.write("alone.cc", "#include <baton/" + header.filename().string() + ">\n");
    workshop.out({build_fact("compiler"), "-std=c++20", "-Wall", "-Wextra", "-Wpedantic", "-Werror",
                  "-fsyntax-only", "-MD", "-MF", "headers", "-I", include, "alone.cc"});
    const std::string headers = read_file(workshop.path() / "headers");
    REQUIRE(headers.contains(header.string()));
    for (const char* library : {"/grpc/", "/grpcpp/", "/protobuf/", "/absl/", "/boost/", "/fmt/", "/re2/"}) {
      INFO(library);
      CHECK_FALSE(headers.contains(library));
    }
  }
}

}  // namespace
}  // namespace baton::test
