#include <gmock/gmock.h>

#include "common/formats/nested/tree.h"
#include "tests/support/errors.h"

namespace pdconv::testing {
namespace {

TEST(SelectByPrefix, KeepsWholePartsOfNames) {
  Table table{.entries = {{.name = "model.w"}, {.name = "model_ema.w"}}};
  SelectByPrefix(table, {.select = "model"});
  ASSERT_EQ(table.entries.size(), 1);
  EXPECT_EQ(table.entries[0].name, "w");
  EXPECT_THAT([&] { SelectByPrefix(table, {.select = "model"}); }, IsRefused("leave out --select"));
}

}  // namespace
}  // namespace pdconv::testing
