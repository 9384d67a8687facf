pdconv_tests(client_test pdconv_client)
add_dependencies(client_test pdconv pdconvd)

add_test(NAME Demo COMMAND ${PROJECT_SOURCE_DIR}/deploy/demo.sh ${PROJECT_BINARY_DIR})
set_tests_properties(Demo PROPERTIES PASS_REGULAR_EXPRESSION "wrote 'tiny.pdparams'.*has stopped")
