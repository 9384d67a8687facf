pdconv_library(pdconv_client . pdconv_pipeline pdconv_rpc CLI11::CLI11 PkgConfig::re2)

add_executable(pdconv main.cc)
target_link_libraries(pdconv PRIVATE pdconv_client)
install(TARGETS pdconv)
