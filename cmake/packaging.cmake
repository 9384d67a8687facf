# This file says what `cmake --install` installs besides the programs, and how `make deb` packs it.
include(${CMAKE_CURRENT_LIST_DIR}/runtime.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/notices.cmake)

install(FILES deploy/systemd/pdconvd.service DESTINATION lib/systemd/system)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY deploy/helm deploy/kubernetes DESTINATION ${CMAKE_INSTALL_DATADIR}/pdconv)
install(DIRECTORY proto/pdconv DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_OUTPUT_FILE_PREFIX ${PROJECT_BINARY_DIR}/dist)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "pdconv maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "convert PyTorch checkpoints to PaddlePaddle weights")
set(CPACK_PACKAGE_DESCRIPTION
    "pdconv converts checkpoints of any size in a fixed amount of memory, with no
Python. pdconvd does the same for callers over gRPC.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# dpkg-shlibdeps works out the dependencies. It follows the programs' search path to the package's
# own libstdc++, so it does not list Debian's.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)  # The postinst script runs useradd.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA deploy/debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
