# pdconv_library(NAME FOLDER DEPENDENCY...): every source under FOLDER but main.cc, as one library.
function(pdconv_library name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# pdconv_tests(NAME DEPENDENCY...): every source under the current folder, as one GoogleTest program.
# One that needs only common/ gets that label.
function(pdconv_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE pdconv_test_support GTest::gmock_main ${ARGN})
  target_compile_options(${name} PRIVATE -O0)  # the time goes into compiling tests, not running them
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  set(label programs)
  if(NOT ARGN MATCHES "pdconv_(client|rpc)")
    set(label common)
    add_dependencies(common_tests ${name})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300 LABELS ${label})
endfunction()
