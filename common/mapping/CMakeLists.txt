pdconv_library(pdconv_mapping . pdconv_tensor yaml-cpp PkgConfig::re2)

# Each recipe/builtin/NAME.yaml becomes one initializer, {"NAME", "TEXT"}, in builtin_recipes.inc,
# which recipe/builtin.cc includes.
file(GLOB recipes CONFIGURE_DEPENDS recipe/builtin/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recipes})
set(initializers "")
foreach(recipe ${recipes})
  cmake_path(GET recipe STEM name)
  file(READ ${recipe} text)
  string(APPEND initializers "{\"${name}\", R\"yaml(${text})yaml\"},\n")
endforeach()
file(CONFIGURE OUTPUT builtin_recipes.inc CONTENT "@initializers@" @ONLY)
target_include_directories(pdconv_mapping PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
