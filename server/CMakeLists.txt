find_package(SQLite3 REQUIRED)
find_package(prometheus-cpp REQUIRED)

pdconv_library(pdconv_server . pdconv_job pdconv_rpc gRPC::grpc++_reflection SQLite3::SQLite3
               prometheus-cpp::pull OpenSSL::Crypto)
set_target_properties(pdconv_server PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

add_executable(pdconvd main.cc)
target_link_libraries(pdconvd PRIVATE pdconv_server CLI11::CLI11)
install(TARGETS pdconvd)
