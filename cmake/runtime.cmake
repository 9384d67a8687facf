# Gives the programs their own copy of the compiler's libstdc++ and libgcc_s, because Debian 12's
# are too old for code that GCC 16 compiles. The copy is in lib/pdconv, next to bin, both in the
# build folder and after installation.
#
# The two libraries are not linked statically. The programs also load Debian's shared C++ libraries,
# such as gRPC, and a process must use one libstdc++ for all of its code.

set(pdconv_programs pdconv pdconvd)
set(runtime_from_bin ../lib/pdconv)
cmake_path(SET build_runtime NORMALIZE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${runtime_from_bin})
cmake_path(SET installed_runtime NORMALIZE ${CMAKE_INSTALL_BINDIR}/${runtime_from_bin})

# Copies the compiler's library NAME into the build folder, and arranges to install that copy.
function(pdconv_copy_runtime_library name)
  find_file(original ${name} PATHS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES}
            NO_DEFAULT_PATH NO_CACHE REQUIRED)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  set(copy ${build_runtime}/${name})
  file(MAKE_DIRECTORY ${build_runtime})
  execute_process(COMMAND ${CMAKE_STRIP} --strip-unneeded -o ${copy}.new ${original}
                  COMMAND_ERROR_IS_FATAL ANY)
  # The library's own search path suits the compiler's folders. From its new place, that path could
  # lead to a folder that anyone may write, such as /tmp.
  file(RPATH_REMOVE FILE ${copy}.new)
  # Renaming leaves the old copy intact for a program that is running.
  file(RENAME ${copy}.new ${copy})
  install(FILES ${copy} DESTINATION ${installed_runtime})
endfunction()

pdconv_copy_runtime_library(libstdc++.so.6)
pdconv_copy_runtime_library(libgcc_s.so.1)

# The programs are linked with the search path that they will have when installed. Otherwise CMake
# would pad the path with empty entries, and the loader takes those to mean the current folder.
set(search_path "$ORIGIN/${runtime_from_bin}" ${CMAKE_INSTALL_RPATH})
set_target_properties(${pdconv_programs} PROPERTIES
                      INSTALL_RPATH "${search_path}" BUILD_WITH_INSTALL_RPATH ON)
list(JOIN search_path ":" search_path)
foreach(program IN LISTS pdconv_programs)
  # This flag stores the path as RPATH, which unlike RUNPATH comes before LD_LIBRARY_PATH. Training
  # environments often set that variable to a folder that holds an older libstdc++.
  target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
  # conda-forge's compiler adds its own folder to the path, which an installed program must not use.
  install(CODE "
    cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE bin)
    cmake_path(APPEND bin [[${CMAKE_INSTALL_BINDIR}]])
    file(RPATH_SET FILE \"\$ENV{DESTDIR}\${bin}/${program}\" NEW_RPATH [[${search_path}]])")
endforeach()

# The test programs, which are defined after this file is read, use the same copy.
list(APPEND CMAKE_BUILD_RPATH ${build_runtime})
