#include "harness/search/splices.hpp"

#include <cctype>
#include <cstring>

namespace doppel {
namespace {

using Bytes = std::vector<std::uint8_t>;
constexpr std::size_t size_limit = emu::ByteComparison::size_limit;

/// Where the case has what `operand` is a copy of, perhaps in another letter case; or null.
Address source_of(const World& world, std::span<const std::uint8_t> operand, bool is_text) {
  if (is_text && !operand.empty() && operand.back() == 0)
    operand = operand.first(operand.size() - 1);
  const auto fold = [](std::uint8_t byte) { return std::tolower(byte); };
  for (const Buffer& buffer : world.schema.buffers) {
    const AddressRange extent = world.extent(buffer.object);
    const std::span<const std::uint8_t> content(world.memory.at(extent.begin), extent.size());
    const auto found = std::ranges::search(content, operand, {}, fold, fold);
    if (!found.empty())
      return extent.begin + static_cast<std::uint32_t>(found.begin() - content.begin());
  }
  return {};
}

}  // namespace

emu::ByteComparison byte_comparison(const World& world, const PortByteCompare& compare) {
  const auto bytes_at = [&](const char* start) {
    const std::size_t most = std::min(compare.most, size_limit);
    return Bytes(start,
                 start + (compare.is_text ? std::min(::strnlen(start, most) + 1, most) : most));
  };
  const auto address_of = [&](const char* start) {
    return world.to_guest(reinterpret_cast<NativeWord>(start)).value_or(Address{});
  };
  return {0,
          address_of(compare.left),
          address_of(compare.right),
          bytes_at(compare.left),
          bytes_at(compare.right),
          compare.is_text};
}

std::optional<emu::ByteComparison> byte_comparison(const World& world, const emu::Trace& trace,
                                                   const Comparison& comparison) {
  constexpr std::size_t steps_back = 4;
  if (comparison.in_port || comparison.kind != Comparison::Kind::order) return {};
  emu::ByteComparison found{.is_text = true};
  for (std::size_t step = comparison.step - std::min(comparison.step, steps_back);
       step <= comparison.step; ++step) {
    for (const emu::Access& access : trace.accesses_of(trace.steps[step])) {
      if (access.write || (access.value != comparison.left && access.value != comparison.right))
        continue;
      const bool is_input = world.object_at(access.range.begin) != none;
      if (!is_input && world.image()->range().contains(access.range.begin))
        found.right = access.range.begin;
      if (is_input) found.left = access.range.begin;
    }
  }
  if (!found.left || !found.right) return {};
  const std::span<const std::uint8_t> rest = world.image()->from(found.right);
  const auto length = static_cast<std::size_t>(std::ranges::find(rest, 0) - rest.begin());
  // Without a terminator close by, it is more likely a signature than a word.
  found.right_bytes.assign_range(
      rest.first(std::min({length < 64 ? length + 1 : 16, rest.size()})));
  return found;
}

bool splice(const World& world, const VariableFinder& variables, emu::ByteComparison comparison,
            Case& values, Random& random) {
  const auto place_of = [&](Address address, const Bytes& bytes) {
    if (world.object_at(address) != none) return address;
    return world.image()->range().contains(address) ? Address{}
                                                    : source_of(world, bytes, comparison.is_text);
  };
  Address place = place_of(comparison.left, comparison.left_bytes);
  Bytes bytes = comparison.right_bytes;
  if (const Address right =
          comparison.is_search ? Address{} : place_of(comparison.right, comparison.right_bytes);
      right && (!place || random.one_in(2))) {
    place = right;
    bytes = comparison.left_bytes;
  }
  if (!place || bytes.empty()) return false;

  // A near miss tells a prefix from a whole word, and one letter case from the other.
  const bool is_terminated =
      comparison.is_text && bytes.size() > comparison.unit && bytes.back() == 0;
  switch (random.below(10)) {
    case 0: random.pick(bytes) ^= 0x20; break;
    case 1: bytes[bytes.size() - 1 - (is_terminated ? comparison.unit : 0)] ^= 1; break;
    case 2:
      if (is_terminated) bytes.insert(bytes.end() - comparison.unit, comparison.unit, 'x');
      break;
    case 3: bytes.insert(bytes.begin(), comparison.unit, 'x'); break;
    default: break;
  }
  variables.put(place, bytes, values);
  world.schema.normalize(values);
  return true;
}

}  // namespace doppel
