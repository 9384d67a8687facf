# Every build compiles the targets, so that they keep up with the code. Only `make fuzz` links them,
# because that needs Clang's libFuzzer.
add_library(fuzz_targets OBJECT bundle.cc targets.cc)
target_link_libraries(fuzz_targets PUBLIC pdconv_test_support pdconv_formats pdconv_mapping)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_targets)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
