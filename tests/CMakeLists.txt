find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

pdconv_library(pdconv_test_support support pdconv_tensor GTest::gmock)
target_compile_definitions(pdconv_test_support PRIVATE PDCONV_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                       PDCONV_BINARY_DIR="${PROJECT_BINARY_DIR}")

add_custom_target(common_tests)
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt common/*/CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
