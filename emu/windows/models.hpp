#pragma once

#include <map>
#include <string_view>

#include "emu/windows/runtime.hpp"

namespace doppel::emu {

/// Gives the functions of emu/image/known_functions.cpp their behaviour, a family to a file.
class Models {
 public:
  /// `names` are separated by spaces.
  void add(std::string_view names, RuntimeFunction::Body body);
  [[nodiscard]] const RuntimeFunction* find(const KnownFunction* known) const;

 private:
  std::map<const KnownFunction*, RuntimeFunction> functions_;
};

void add_string_models(Models& models);
void add_maths_models(Models& models);

}  // namespace doppel::emu
