// Tells a training checkpoint's weights from the rest of what it holds.
#pragma once

#include <string>
#include <vector>

#include "common/formats/containers/nested/census.h"

namespace pdconv {

// The tensors that one table holds directly, or all of a model's or an optimizer's.
struct TensorGroup {
  // How much it looks like a model's weights.
  enum class Likeness {
    kOptimizer,
    kScalars,  // Or the state of random number generators.
    kArrays,
    kWeights,    // It has a floating matrix, or something named as a weight or a bias.
    kStateDict,  // By its type, its key, or its dotted names.
  };

  // With a dot after each key, so the root's is empty.
  std::string path;
  Tree::Node node;
  Likeness likeness = Likeness::kScalars;
  uint64_t tensors = 0;
  // The key of its likeliest tensor, where it is not taken whole.
  std::string example;
};

// Every tensor under the census's root, a table, is in one of these.
std::vector<TensorGroup> SurveyGroups(Census& census);

bool IsOptimizerState(Census& census, const Census::Child& child);

// The group that holds the weights, or null if no group stands out and none needs to. Refuses a
// file with several, or with optimizer state alone.
const TensorGroup* ChooseWeights(const std::vector<TensorGroup>& groups);

// "'ema' (4 tensors), 'optimizer' (8 tensors)": a few of `groups`, for a message.
std::string ListGroups(const std::vector<const TensorGroup*>& groups);

}  // namespace pdconv
