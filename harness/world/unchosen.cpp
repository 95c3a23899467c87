#include "harness/world/unchosen.hpp"

#include "harness/support/random.hpp"

namespace doppel {

UndeclaredGlobals::UndeclaredGlobals(const Schema& schema, const emu::Image& image,
                                     emu::Memory& memory)
    : schema_(schema), image_(image), memory_(memory) {
  // Where data lies among code, only traces can tell the two apart.
  for (const emu::Section& section : image.sections) {
    if (section.writable && !section.executable) memory.report_first_use(section.range);
  }
}

emu::References& UndeclaredGlobals::references() {
  if (!references_) references_.emplace(image_);
  return *references_;
}

bool UndeclaredGlobals::is_declared(Address address) const {
  const auto holds = [address](AddressRange range) { return range.contains(address); };
  return std::ranges::any_of(schema_.routine.constants, holds) ||
         std::ranges::any_of(schema_.routine.globals, [&](const Routine::Global& global) {
           return holds({global.address, global.address + global.type().size});
         });
}

bool UndeclaredGlobals::contains(Address address) const {
  const auto page = pages_.find(emu::page_of(address));
  return page != pages_.end() && page->second[address - page->first];
}

void UndeclaredGlobals::add(Address address) {
  // The slots of imports and stubs are the only bytes that differ from the file's before a run.
  if (contains(address) || is_declared(address)) return;
  const Address word{address.value / 4 * 4};
  if (image_.import_at(word) != nullptr ||
      std::ranges::any_of(schema_.routine.calls, [&](const Routine::Call& call) {
        return call.callee->target.slot == word;
      }))
    return;
  std::vector<bool>& page = pages_[emu::page_of(address)];
  page.resize(emu::page_size);
  page[address.value % emu::page_size] = true;
  ++count_;
}

void UndeclaredGlobals::learn(AddressRange range, const std::function<bool(Address)>& own_code) {
  const std::vector<bool> written = references().may_be_written(
      range, [&](Address site) { return !own_code_writes_ && own_code(site); });
  for (std::uint32_t at = 0; at < range.size(); ++at) {
    if (written[at]) add(range.begin + at);
  }
}

void UndeclaredGlobals::learn_pages(const std::function<bool(Address)>& own_code) {
  for (const Address page : std::exchange(memory_.first_used, {})) {
    for (const emu::Section& section : image_.sections) {
      const AddressRange part{std::max(page, section.range.begin),
                              std::min(page + emu::page_size, section.range.end)};
      if (!section.writable || section.executable || part.begin >= part.end) continue;
      learn(learned_.emplace_back(part), own_code);
    }
  }
}

void UndeclaredGlobals::learn_access(AddressRange range, bool is_write,
                                     const std::function<bool(Address)>& own_code) {
  const emu::Section* section = image_.section_at(range.begin);
  // Thread-local variables are reached through a pointer, and may lie among the constants.
  for (Address byte = range.begin; byte < range.end && image_.thread_locals.contains(byte);
       byte = byte + 1)
    add(byte);
  if (section == nullptr || !section->writable) return;
  range.end = std::min(range.end, section->range.end);
  if (!is_write) {
    if (section->executable && !is_declared(range.begin)) learn(range, own_code);
    return;
  }
  const std::size_t before = count_;
  for (Address byte = range.begin; byte < range.end; byte = byte + 1) add(byte);
  if (count_ == before || std::exchange(own_code_writes_, true)) return;
  for (const AddressRange part : learned_) learn(part, own_code);
}

void UndeclaredGlobals::fill(const Scramble& scramble) {
  std::array<std::uint8_t, emu::page_size> bytes;
  for (const auto& [page, undeclared] : pages_) {
    std::memcpy(bytes.data(), memory_.at(page), bytes.size());
    const std::uint8_t* const in_file = image_.from(page).data();
    for (std::uint32_t at = 0; at < bytes.size(); ++at) {
      if (!undeclared[at]) continue;
      bytes[at] = in_file[at];
      if ((scramble.parts & Scramble::globals) == 0 || !scramble.only.contains(page + at)) continue;
      // Flags and counts take small changes, and hide behind large ones; so seeds take turns.
      const std::uint64_t bits = mix((page + at).value + scramble.seed * Random::step);
      bytes[at] ^= static_cast<std::uint8_t>(scramble.seed % 2 != 0 ? 1 + bits % 255
                                             : at % 4 == 0          ? 1 + bits % 3
                                                                    : 0);
    }
    memory_.set(page, bytes.data(), emu::page_size);
  }
}

}  // namespace doppel
