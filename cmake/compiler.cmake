# Refuses a compiler that is too old, and sets the language and the flags that every build shares.

# The linters and the fuzzers use Clang, with GCC's standard library (clang.cmake).
set(least_version_GNU 16)
set(least_version_Clang 22)
set(least_version ${least_version_${CMAKE_CXX_COMPILER_ID}})
if(NOT least_version OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS least_version)
  message(FATAL_ERROR
          "pdconv needs GCC 16 or newer, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_ID} "
          "${CMAKE_CXX_COMPILER_VERSION}. Put GCC 16 first on the PATH or name it in CXX, remove "
          "${PROJECT_BINARY_DIR}, and build again. docs/install.md says where to get it.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# Debian's Abseil includes <ciso646>, which answers with a #warning since C++20.
add_compile_options(-Wno-cpp)
# GCC 16 warns falsely about a std::generator when it inlines the operator new of its frame.
add_compile_options(-Wno-mismatched-new-delete)
add_link_options(LINKER:--as-needed)
