# pdconv_library(NAME FOLDER DEPENDENCY...) makes a library of all that is under FOLDER, apart from
# main.cc. `make lint` checks that each of its headers compiles alone.
function(pdconv_library name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${folder}/*.h)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(${name} STATIC ${sources})
  target_sources(${name} PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR} FILES ${headers})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# pdconv_tests(NAME DEPENDENCY...) makes one GoogleTest program of the sources under the current
# folder. Those under tests/common get the label "common", and the target common_tests builds them.
function(pdconv_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE pdconv_test_support GTest::gmock_main ${ARGN})
  # Compiling the tests takes far longer than running them.
  target_compile_options(${name} PRIVATE -O0)
  set(label programs)
  if(CMAKE_CURRENT_SOURCE_DIR MATCHES "/tests/common/[a-z]+$")
    set(label common)
    add_dependencies(common_tests ${name})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300 LABELS ${label})
endfunction()
