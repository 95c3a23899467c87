// Any bytes give an image whose parts lie inside it, or an Error.

#include <cstdlib>

#include "doppel/error.hpp"
#include "emu/image/image.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace doppel;
  // Files of odd length are relocated too.
  const std::optional<Address> base =
      size % 2 == 0 ? std::nullopt : std::optional(Address{0x500000});
  try {
    const emu::Image image = emu::Image::parse({data, size}, "input", base);
    for (const emu::Section& section : image.sections) {
      if (image.from(section.range.begin).size() < section.range.size()) std::abort();
    }
    for (const emu::Import& import : image.imports) {
      if (!image.dword_at(import.slot)) std::abort();
    }
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
