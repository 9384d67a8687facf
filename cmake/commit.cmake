# Run before each build, as a script: writes the commit that is being built to the header OUTPUT.
# The file is touched only when the commit changes. COMMIT names it where SOURCE has no history.
if(NOT COMMIT AND EXISTS ${SOURCE}/.git)
  execute_process(COMMAND git describe --always --dirty --exclude=* WORKING_DIRECTORY ${SOURCE}
                  OUTPUT_VARIABLE COMMIT OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
if(NOT COMMIT)
  set(COMMIT "unknown commit")
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "#define PDCONV_COMMIT \"@COMMIT@\"\n" @ONLY)
