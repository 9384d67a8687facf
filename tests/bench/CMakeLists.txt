add_executable(direct_copy direct_copy.cc)
target_link_libraries(direct_copy PRIVATE Threads::Threads)

add_library(bench_conditions MODULE conditions.cc)

add_executable(daemon_driver daemon_driver.cc)
target_link_libraries(daemon_driver PRIVATE pdconv_rpc pdconv_storage)

add_custom_target(bench_programs DEPENDS direct_copy bench_conditions daemon_driver)
