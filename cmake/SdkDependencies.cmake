# What the SDK links. Both the build and the installed BatonConfig.cmake read this file, each with its own
# baton_find_package() and baton_find_module().

baton_find_package(Threads)
baton_find_package(PkgConfig)
baton_find_package(Protobuf)
baton_find_package(absl CONFIG)
baton_find_package(gRPC CONFIG)
baton_find_package(fmt CONFIG)
baton_find_package(ZLIB)
baton_find_package(OpenSSL)
baton_find_package(Snappy CONFIG)
baton_find_module(baton_lz4 liblz4>=1.9.4)
baton_find_module(baton_zstd libzstd)
baton_find_module(baton_isal libisal)
baton_find_module(baton_re2 re2)

# The same libraries, as pkg-config knows them.
set(baton_pkg_config_modules grpc++ absl_strings protobuf fmt zlib snappy liblz4 libzstd libisal re2 libcrypto)
