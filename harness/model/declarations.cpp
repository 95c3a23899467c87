#include "harness/model/declarations.hpp"

#include <algorithm>
#include <array>

#include "emu/support/format.hpp"

namespace doppel {
namespace {

/// "SmallMap" as "small_map".
std::string snake_name(std::string_view spelling) {
  std::string name;
  bool after_lower = false;
  for (const char letter : spelling) {
    if (after_lower && std::isupper(letter) != 0) name += '_';
    after_lower = std::islower(letter) != 0;
    name += static_cast<char>(std::tolower(letter));
  }
  return name;
}

}  // namespace

std::string_view name_of(Provenance provenance) {
  constexpr std::array names{"binary", "recording", "listing", "stand-in"};
  return names[static_cast<std::size_t>(provenance)];
}

std::vector<std::string> name_parameters(std::span<const internal::Parameter> parameters,
                                         std::vector<std::string> given) {
  for (std::size_t index = given.size(); index < parameters.size(); ++index) {
    const internal::TypeGetter type = parameters[index].type;
    const bool is_record = type != nullptr && type().kind == internal::Type::Kind::record;
    const std::string name = is_record ? snake_name(internal::type_name_in(type().spelling)) : "";
    const bool usable = is_record && !std::ranges::contains(given, name);
    given.push_back(usable ? name : fmt::format("arg{}", index + 1));
  }
  return given;
}

}  // namespace doppel
