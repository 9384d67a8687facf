#pragma once

#include <string>
#include <vector>

#include "common/mapping/like/like.h"

namespace pdconv::like {

// Writes a mapping down as a recipe that gives the same output with no target and no flags: the
// recipe that ran, then a name map with all that the flags and the target decided.
class MapEmitter {
 public:
  // `table` is the input, before ApplyMapping(). `select` is the nested table that it came from.
  MapEmitter(const Table& table, const MappingOptions& options, std::string_view select,
             Inputs& inputs);

  // `table` is after FinishMapping(). `origins` is empty if there was no target.
  std::string Text(const Table& table, const std::vector<Origin>& origins) const;

 private:
  // What a row must know of the tensor that it starts from.
  struct Start {
    std::string name;
    int64_t element_count;
    int64_t rows;
    DType dtype;
    bool is_transposed;
  };

  static std::string Row(const Start& start, const Entry& entry, Layout layout, int third);

  std::string head_;
  // The rows replace a name map or layer list, and so start from the input's own names.
  bool starts_from_input_;
  std::vector<Start> starts_;
};

}  // namespace pdconv::like
