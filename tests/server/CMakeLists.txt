add_library(server_faults MODULE preload/faults.cc)

find_package(SQLite3 REQUIRED)
pdconv_tests(server_test pdconv_rpc SQLite3::SQLite3)
get_target_property(sources server_test SOURCES)
list(FILTER sources EXCLUDE REGEX "/preload/")
set_target_properties(server_test PROPERTIES SOURCES "${sources}")
add_dependencies(server_test pdconv pdconvd server_faults)
