#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/mapping/edit/table_editor.h"
#include "common/mapping/like/like.h"
#include "common/mapping/options.h"
#include "common/tensor/table.h"

namespace pdconv::like {

// Writes a mapping down as a recipe that gives the same output with no target and no flags. The
// text is the recipe that ran, followed by a name map that holds everything decided after it.
class MapEmitter {
 public:
  // `recipe` is null if none runs. Fails with kUsage if it already ends in a name map.
  MapEmitter(const MappingOptions& options, const RecipeDocument* recipe);

  // Records the tensors as the recipe left them. The first column of the rows names these.
  void RecordSources(TableEditor& tensors);

  // `table` is the finished one. `origins` is empty if there was no target.
  std::string Text(const Table& table, const std::vector<Origin>& origins) const;

 private:
  // What a row needs to know about the tensor that it starts from.
  struct RowSource {
    std::string name;
    int64_t element_count;
    int64_t rows;
    DType dtype;
    bool is_transposed;
  };

  static std::string Row(const RowSource& source, const Entry& entry, Layout layout, int third);

  std::string head_;
  // If the job has a name map or a layer list, the rows replace it. They then start from the
  // input's own names.
  bool starts_from_input_;
  std::vector<RowSource> sources_;
};

}  // namespace pdconv::like
