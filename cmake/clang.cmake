# A toolchain file for Clang 22 with the standard library of the g++ on the PATH. Left alone, Clang
# would take Debian's, which is too old.
execute_process(COMMAND g++ -print-libgcc-file-name OUTPUT_VARIABLE libgcc
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET libgcc PARENT_PATH gcc_folder)
set(CMAKE_CXX_COMPILER clang++-22 --gcc-install-dir=${gcc_folder})
