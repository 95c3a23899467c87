#include "emu/decode/enclosing_name.hpp"

#include "emu/decode/control_flow.hpp"

namespace doppel::emu {

std::optional<std::string> enclosing_name(const Image& image, Address instruction) {
  const auto after = image.names.upper_bound(instruction);
  if (after == image.names.begin()) return {};
  const auto& [entry, name] = *std::prev(after);
  const AddressRange window{entry, after == image.names.end() ? image.range().end : after->first};
  if (!follow_within(image, entry, window).instructions.contains(instruction)) return {};
  return name;
}

}  // namespace doppel::emu
