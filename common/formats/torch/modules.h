// Reads a pickled nn.Module, and gives the same tensors as its state_dict() would.
#pragma once

#include <string_view>

#include "common/formats/containers/nested/tree.h"
#include "common/formats/containers/pickle/value.h"

namespace pdconv::torch {

// Returns the dict that holds an object's attributes.
pickle::Value AttributesOf(pickle::Value object);

bool IsModule(pickle::Value attributes);

// Visits a module's parameters, then its persistent buffers, and then its submodules.
void ForEachModuleChild(pickle::Value attributes, const Tree::ChildVisitor& visit);

// Returns the kind of layer that owns the tensor `key`, judged by the class of `owner`. Only
// PyTorch's own classes count, because a subclass may use its weight in any way.
LayerKind LayerOf(pickle::Value owner, std::string_view key);

}  // namespace pdconv::torch
