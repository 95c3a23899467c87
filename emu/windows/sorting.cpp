#include <vector>

#include "emu/windows/models.hpp"

namespace doppel::emu {
namespace {

using internal::Comparisons;

Comparisons sort_elements(const RuntimeCall& call) {
  const std::uint32_t size = call.words[2];
  // The real function would run into unmapped memory long before its addresses wrapped around.
  if (std::uint64_t{call.words[1]} * size > 0x7FFFFFFF) throw BadAccess{call.pointer(0)};
  const auto swap = [call, size, kept = std::vector<std::uint8_t>()](std::uintptr_t left,
                                                                     std::uintptr_t right) mutable {
    const Address one{static_cast<std::uint32_t>(left)};
    const Address other{static_cast<std::uint32_t>(right)};
    kept.assign_range(call.read(one, size));
    call.copy(one, other, size);
    call.write(other, kept.data(), size);
  };
  return internal::sort(call.words[0], call.words[1], size,
                        call.version <= RuntimeVersion::vc6 ? QsortOf::vc6 : QsortOf::vc2002, swap);
}

/// Of two middle elements it tries the lower, which decides which of several equal ones is found.
Comparisons search_elements(std::uint32_t key, std::uint32_t base, std::uint32_t count,
                            std::uint32_t size) {
  while (count > 0) {
    const std::uint32_t below = (count - 1) / 2;
    const std::uint32_t middle = base + below * size;
    const std::int32_t order = co_await Comparisons::Question{key, middle};
    if (order == 0) co_return middle;
    if (order > 0) base = middle + size;
    count = order > 0 ? count - below - 1 : below;
  }
  co_return 0;
}

}  // namespace

void add_sorting_models(Models& models) {
  models.add("qsort", sort_elements);
  models.add("bsearch", [](const RuntimeCall& call) {
    return search_elements(call.words[0], call.words[1], call.words[2], call.words[3]);
  });
}

}  // namespace doppel::emu
