pdconv_library(pdconv_formats . pdconv_tensor PkgConfig::isal)
protobuf_generate(TARGET pdconv_formats LANGUAGE cpp PROTOS paddle/messages.proto IMPORT_DIRS .)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/paddle/messages.pb.cc
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(pdconv_formats SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(pdconv_formats PRIVATE protobuf::libprotobuf PkgConfig::re2)
