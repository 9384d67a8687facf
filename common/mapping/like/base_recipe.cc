#include "common/mapping/like/base_recipe.h"

namespace pdconv::like {

Table AfterBase(Table table, MappingOptions options, Inputs& inputs) {
  options.transpose = options.keep = options.drop = {};
  options.dtype.reset();
  ApplyMapping(table, options, inputs);
  return table;
}

}  // namespace pdconv::like
