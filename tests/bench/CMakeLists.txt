add_custom_target(bench_programs)

add_executable(direct_copy direct_copy.cc)
target_link_libraries(direct_copy PRIVATE Threads::Threads)
set_target_properties(direct_copy PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(bench_programs direct_copy)

add_library(bench_conditions MODULE conditions.cc)
set_target_properties(bench_conditions PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(bench_programs bench_conditions)
