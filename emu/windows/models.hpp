#pragma once

#include <map>
#include <string_view>

#include "emu/windows/runtime.hpp"

namespace doppel::emu {

/// Gives the functions of emu/image/known_functions.cpp their behaviour, a family to a file.
class Models {
 public:
  /// `names` are separated by spaces.
  void add(std::string_view names, RuntimeFunction::Body body) { insert(names, {.run = body}); }
  void add(std::string_view names, RuntimeFunction::RealBody body) {
    insert(names, {.compute = body});
  }
  void add(std::string_view names, RuntimeFunction::ComparingBody body) {
    insert(names, {.start = body});
  }
  /// Without a body, for a function that only the caller's registers describe.
  void insert(std::string_view names, RuntimeFunction function);
  [[nodiscard]] const RuntimeFunction* find(const KnownFunction* known) const;

  [[nodiscard]] const auto& all() const { return functions_; }

 private:
  std::map<const KnownFunction*, RuntimeFunction> functions_;
};

void add_character_models(Models& models);
void add_maths_models(Models& models);
void add_number_models(Models& models);
void add_printf_models(Models& models);
void add_sorting_models(Models& models);
void add_string_models(Models& models);

/// The double that a function gives for the finite value `ideal`, if its error before rounding is
/// at most `error`, in units of the last bit.
RealResult nearest_double(long double ideal, double error);

}  // namespace doppel::emu
