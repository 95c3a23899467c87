#include "harness/model/subject.hpp"

#include "emu/image/names.hpp"
#include "emu/support/format.hpp"

namespace doppel {

const emu::Image& Subject::binary_for(std::string_view purpose) const {
  if (!image) {
    fail("{} has only a recording here, and {} needs its binary; give --exe {}=PATH", routine.name,
         purpose, original.name);
  }
  return *image;
}

Subject Subject::with_small_budget(std::int64_t longest) const {
  Subject hurried = *this;
  const std::int64_t budget = 4 * longest + 1000;
  hurried.routine.budget = std::min(routine.budget.value_or(budget), budget);
  return hurried;
}

Address entry_of(const Routine& routine, const emu::Image& image) {
  const Target& target = *routine.entry;
  const Address entry = target.name != nullptr ? emu::resolve(image, target.name) : target.address;
  image.require_code(entry);
  return entry;
}

}  // namespace doppel
