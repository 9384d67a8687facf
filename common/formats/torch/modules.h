// Whole nn.Modules, read as their state_dict() would be.
#pragma once

#include <string_view>

#include "common/formats/containers/nested/tree.h"
#include "common/formats/containers/pickle/value.h"

namespace pdconv::torch {

// The dict that holds an object's attributes.
pickle::Value AttributesOf(pickle::Value object);

bool IsModule(pickle::Value attributes);

// Parameters, persistent buffers and then submodules.
void ForEachModuleChild(pickle::Value attributes, const Tree::ChildVisitor& visit);

// What `owner`'s class says of its tensor `key`. Only PyTorch's own classes say anything: a
// subclass may use its weight in any way.
LayerKind LayerOf(pickle::Value owner, std::string_view key);

}  // namespace pdconv::torch
