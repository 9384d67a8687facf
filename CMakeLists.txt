cmake_minimum_required(VERSION 3.25)
project(pdconv VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# A folder compiled as one unit parses the heavy library headers once.
option(CMAKE_UNITY_BUILD "Compile each folder as one unit: faster from cold, slower to edit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
option(PDCONV_STATIC_CLI "Link gRPC and protobuf into pdconv, which halves its start-up" ON)
option(BUILD_TESTING "Build the tests and benchmarks" ON)

# g++ 12 warns falsely about std::string and Boost's small_vector.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-stringop-overread>")
add_link_options(LINKER:--as-needed)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/folders.cmake)

add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(server)
add_subdirectory(client)
include(cmake/packaging.cmake)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
