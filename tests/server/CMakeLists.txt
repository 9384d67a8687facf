add_library(server_faults MODULE preload/faults.cc)
set_target_properties(server_faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

find_package(SQLite3 REQUIRED)
pdconv_tests(server_test pdconv_rpc SQLite::SQLite3)
get_target_property(sources server_test SOURCES)
list(FILTER sources EXCLUDE REGEX "/preload/")
set_target_properties(server_test PROPERTIES SOURCES "${sources}")
add_dependencies(server_test pdconv pdconvd server_faults)
