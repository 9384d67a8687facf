# Installs the licence notices of other projects' code that is compiled into the programs or shipped
# with them. The notices come from the packages that the build uses, so they match those versions.
#
# They go in share/pdconv/licenses, because slim container images leave out most of share/doc.

# These Debian packages supply a static library, or headers with inline code, to the programs.
# tests/deploy/packages/test_notices.py fails if the build uses a package that is not listed here.
set(packages_with_notices
    libabsl-dev
    libboost1.81-dev
    libc6-dev
    libcli11-dev
    libgrpc++-dev
    libgrpc-dev  # This package also holds upb and address_sorting.
    libhwy-dev
    libisal-dev
    libprotobuf-dev
    libre2-dev
    libsqlite3-dev
    libssl-dev
    libyaml-cpp-dev
    prometheus-cpp-dev
    zlib1g-dev)

set(notices_folder ${CMAKE_INSTALL_DATADIR}/pdconv/licenses)
set(common_licenses /usr/share/common-licenses)

# Installs the file SOURCE as the notice NAME, with the full text of each licence that it refers to.
# If SOURCE does not exist, this adds NAME to the global property PDCONV_MISSING_NOTICES.
function(pdconv_install_notice name source)
  if(NOT EXISTS ${source})
    set_property(GLOBAL APPEND PROPERTY PDCONV_MISSING_NOTICES ${name})
    return()
  endif()
  file(REAL_PATH ${source} source)
  install(FILES ${source} DESTINATION ${notices_folder} RENAME ${name})

  file(READ ${source} text)
  string(REGEX MATCHALL "${common_licenses}/[A-Za-z0-9.-]*[A-Za-z0-9]" references "${text}")
  list(REMOVE_DUPLICATES references)
  foreach(reference IN LISTS references)
    if(EXISTS ${reference})
      cmake_path(GET reference FILENAME license)
      file(REAL_PATH ${reference} reference)
      install(FILES ${reference} DESTINATION ${notices_folder}/common-licenses RENAME ${license})
    endif()
  endforeach()
endfunction()

# Installs the notice of libstdc++ and libgcc, and the text of GCC's runtime exception.
function(pdconv_install_gcc_notices)
  # The comments at the top of <vector> hold the copyright notices of the compiler's own release.
  find_file(header vector PATHS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES}
            NO_DEFAULT_PATH NO_CACHE REQUIRED)
  file(READ ${header} copyrights)
  string(REGEX REPLACE "^[^\n]*\n(.*)/\\*\\* @file.*" "\\1" copyrights "${copyrights}")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} --version OUTPUT_VARIABLE compiler)
  string(REGEX MATCH "[^\n]*" compiler "${compiler}")
  file(CONFIGURE OUTPUT gcc-notice.txt @ONLY CONTENT [[
libstdc++.so.6 and libgcc_s.so.1 in lib/pdconv are GCC's runtime libraries, with their debugging
symbols and search paths removed. Parts of both are also compiled into the programs.

They came with this compiler: @compiler@
GCC's source code is published at https://gcc.gnu.org.
The licence is @common_licenses@/GPL-3, with the exception in gcc-runtime-exception.txt.
@copyrights@]])
  pdconv_install_notice(gcc.txt ${CMAKE_CURRENT_BINARY_DIR}/gcc-notice.txt)

  # conda-forge's compiler has a copy of the exception. Any other compiler gets the same text from
  # the notice of Debian's libstdc++.
  list(TRANSFORM CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES APPEND /../share/licenses/libstdc++
       OUTPUT_VARIABLE folders)
  find_file(exception NAMES RUNTIME.LIBRARY.EXCEPTION copyright
            PATHS ${folders} /usr/share/doc/libstdc++6 NO_DEFAULT_PATH NO_CACHE)
  pdconv_install_notice(gcc-runtime-exception.txt ${exception})
endfunction()

foreach(package IN LISTS packages_with_notices)
  pdconv_install_notice(${package}.txt /usr/share/doc/${package}/copyright)
endforeach()
pdconv_install_gcc_notices()

# Other systems keep their notices elsewhere. There the programs can still be installed, with a
# warning, but no package can be made, since a package is meant to be passed on.
get_property(missing GLOBAL PROPERTY PDCONV_MISSING_NOTICES)
if(missing)
  list(JOIN missing ", " missing)
  set(complaint "These licence notices were not found on this system: ${missing}")
  install(CODE "message(WARNING [[${complaint}]])")
  set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_BINARY_DIR}/refuse-package.cmake)
  file(WRITE ${CPACK_PRE_BUILD_SCRIPTS} "message(FATAL_ERROR [[${complaint}]])\n")
endif()
