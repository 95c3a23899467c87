#include "emu/image/packing.hpp"

#include <algorithm>
#include <cmath>

#include "emu/image/image.hpp"

namespace doppel::emu {
namespace {

using Content = std::span<const std::uint8_t>;

Content part_of(Content bytes, std::size_t offset, std::size_t size) {
  const Content rest = bytes.subspan(std::min(offset, bytes.size()));
  return rest.first(std::min(size, rest.size()));
}

/// In bits a byte. Compiled x86 code stays below 7.
double entropy(Content bytes) {
  std::array<std::uint32_t, 256> counts{};
  for (const std::uint8_t byte : bytes) ++counts[byte];
  double bits = 0;
  for (const std::uint32_t count : counts) {
    const double share = count / static_cast<double>(bytes.size());
    if (count != 0) bits -= share * std::log2(share);
  }
  return bits;
}

/// Whether some page is not random, and has several calls to places in the same section.
bool has_page_of_code(Content section) {
  constexpr std::uint8_t call = 0xE8;
  constexpr std::uint32_t call_size = 5;
  constexpr std::uint32_t enough_calls = 8;
  for (std::uint32_t start = 0; start < section.size(); start += page_size) {
    const Content page = part_of(section, start, page_size);
    std::uint32_t calls = 0;
    for (std::uint32_t at = 0; at + call_size <= page.size(); ++at) {
      if (page[at] != call) continue;
      const std::uint32_t target = start + at + call_size + PeBytes{page, ""}.at(at + 1);
      if (target < section.size()) ++calls;
    }
    if (calls >= enough_calls && entropy(page) < 7) return true;
  }
  return false;
}

/// A picture or a sound that was linked into the code section looks as random as packed code does,
/// but the code beside it does not.
bool shows_plain_code(const Headers::SectionEntry& section, std::uint32_t entry) {
  if (!section.holds(entry)) return has_page_of_code(section.content);
  // Random bytes have about 4.9 bits each in a sample of 32, and 7.2 in one of 256.
  const Content start = part_of(section.content, entry - section.start, 256);
  if (start.empty() || (entropy(part_of(start, 0, 32)) > 4.5 && entropy(start) > 6.6)) return false;
  // A packer's first code is plain too, but it needs to write, and makes few calls.
  return !section.writable || has_page_of_code(section.content);
}

}  // namespace

bool is_packed(const Headers& headers) {
  if (headers.entry == 0) return false;
  for (const Headers::SectionEntry& section : headers.sections) {
    if (section.name == "UPX0" && section.content.empty()) return true;
    if ((!section.executable && !section.holds(headers.entry)) || section.content.empty()) continue;
    const Content sample = part_of(section.content, 0, 1 << 20);
    if (sample.size() < page_size || entropy(sample) <= 7.4) return false;
    return !shows_plain_code(section, headers.entry);
  }
  return false;
}

}  // namespace doppel::emu
