pdconv_library(pdconv_base . Boost::headers Threads::Threads)

set(PDCONV_COMMIT "$ENV{PDCONV_COMMIT}" CACHE STRING "The commit to name in --version, without git")
set(commit_header ${CMAKE_CURRENT_BINARY_DIR}/commit.h)
add_custom_target(pdconv_commit BYPRODUCTS ${commit_header} VERBATIM COMMAND ${CMAKE_COMMAND}
                  -DSOURCE=${PROJECT_SOURCE_DIR} -DCOMMIT=${PDCONV_COMMIT} -DOUTPUT=${commit_header}
                  -P ${PROJECT_SOURCE_DIR}/cmake/commit.cmake)
add_dependencies(pdconv_base pdconv_commit)
# A new commit then compiles this one small file again, and no other.
set_source_files_properties(version.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS PDCONV_VERSION="${PROJECT_VERSION}"
                            INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
