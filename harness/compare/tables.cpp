#include "harness/compare/tables.hpp"

#include <algorithm>

#include "harness/pairing/pointers.hpp"

namespace doppel::diff {
namespace {

constexpr std::uint32_t largest_table = 0x40000;
constexpr std::size_t most_entries = 4;

bool is_of_constants(const Pairing& pairing, Build build, const Indexing& indexing) {
  const emu::Image& image = pairing.image(build);
  if (indexing.is_write || indexing.reach > Indexing::Reach::doubtful ||
      image.section_at(indexing.place) == nullptr)
    return false;
  // The arms of a jump table are covered as branches.
  if (const Address value{image.dword_at(indexing.place).value_or(0)};
      indexing.size == 4 && image.is_code(value) && !pairing.function_at(build, value) &&
      pairing.binary(build).holds_address(indexing.place, value))
    return false;
  const std::optional<PairId> global = pairing.global_at(build, indexing.place);
  return global ? !pairing[*global].is_input : !pairing.binary(build).is_variable(indexing.place);
}

}  // namespace

std::vector<WrongEntry> wrong_entries(const Pairing& pairing,
                                      const Both<std::vector<Indexing>>& indexings,
                                      std::set<Both<Address>>& seen) {
  Both<std::vector<Indexing>> reads;
  for (const Build build : both_builds) {
    std::set<Address> starts;
    for (const Indexing& indexing : indexings[build]) {
      if (!starts.contains(indexing.start) && is_of_constants(pairing, build, indexing) &&
          starts.insert(indexing.start).second)
        reads[build].push_back(indexing);
    }
  }
  std::vector<WrongEntry> found;
  Pointers pointers(pairing);
  for (const Indexing& own : reads[original]) {
    std::optional<std::vector<std::uint32_t>> fewest;
    Address table;
    for (const Indexing& other : reads[rebuilt]) {
      const Both<Address> places{own.place, other.place};
      const std::uint32_t before = std::min(own.place - own.start, other.place - other.start);
      if (own.size != other.size || before > largest_table ||
          !pointers.differences(places, own.size, 1).empty())
        continue;
      const Both<Address> starts{own.place - before, other.place - before};
      std::uint32_t size = std::min(largest_table, std::max(own.span, other.span));
      for (const Build build : both_builds) {
        const Indexing& access = build == original ? own : other;
        const Address from = std::max(access.place, access.start + access.stride - 1);
        size = std::min(size, pairing.binary(build).next_start(from) - starts[build]);
      }
      std::vector<std::uint32_t> offsets = seen.insert(starts).second
                                               ? pointers.differences(starts, size, size / 4 + 1)
                                               : std::vector<std::uint32_t>{};
      // Two tables that differ in much are not one table.
      if (offsets.size() <= std::max(size / 4, own.size) &&
          (!fewest || offsets.size() < fewest->size())) {
        fewest = std::move(offsets);
        table = starts[original];
      }
    }
    for (const std::uint32_t offset : fewest.value_or(std::vector<std::uint32_t>{})) {
      const std::uint32_t stride = std::max(own.stride, own.size);
      const std::uint32_t field = (own.place - table) % stride;
      const Address entry = table + offset / stride * stride + field;
      if (found.size() < most_entries && (found.empty() || found.back().entry != entry))
        found.push_back({own, entry});
    }
  }
  return found;
}

}  // namespace doppel::diff
