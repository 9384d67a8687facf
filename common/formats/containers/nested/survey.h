// Distinguishes the weights in a training checkpoint from the other tensors that it holds.
#pragma once

#include <string>
#include <vector>

#include "common/formats/containers/nested/census.h"

namespace pdconv {

// The tensors that one table holds directly, or else all the tensors of a model or an optimizer.
struct TensorGroup {
  // How much the group looks like a model's weights, from least to most.
  enum class Likeness {
    kOptimizer,
    kScalars,  // It has only scalars, or the state of random number generators.
    kArrays,
    kWeights,    // It has a floating matrix, or something named as a weight or a bias.
    kStateDict,  // Its type, its key or its dotted names show it to be a state dict.
  };

  // The keys that lead to the table, each followed by a dot. The root's path is empty.
  std::string path;
  Tree::Node node;
  Likeness likeness = Likeness::kScalars;
  uint64_t tensors = 0;
  // The key of the tensor that looks most like a weight. It is empty for a model or an optimizer.
  std::string example;
};

// Divides all the tensors into groups. The root of the census must be a table.
std::vector<TensorGroup> SurveyGroups(Census& census);

bool IsOptimizerState(Census& census, const Census::Child& child);

// Returns the group that holds the weights. Returns null if the file has nothing but scalars, all
// of which should then be taken. Refuses a file that has several groups of weights, or only an
// optimizer's state.
const TensorGroup* ChooseWeights(const std::vector<TensorGroup>& groups);

// Describes the first few groups for a message, as in "'ema' (4 tensors), 'optimizer' (8 tensors)".
std::string ListGroups(const std::vector<const TensorGroup*>& groups);

}  // namespace pdconv
