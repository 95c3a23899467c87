#include "harness/side/pointee_log.hpp"

#include "emu/windows/heap.hpp"

namespace doppel {
namespace {

constexpr std::uint32_t largest_pointee = 1 << 20;

void append_bytes(std::vector<std::uint8_t>& log, const void* bytes, std::size_t size) {
  log.insert(log.end(), static_cast<const std::uint8_t*>(bytes),
             static_cast<const std::uint8_t*>(bytes) + size);
}

/// The original's variable may be longer than the port's, and what then follows that is a
/// difference.
[[gnu::no_sanitize("address")]] void read_masked(const std::uint8_t* from, const std::uint8_t* mask,
                                                 std::span<std::uint8_t> to) {
  for (std::size_t at = 0; at < to.size(); ++at) {
    if (mask[at] != 0) to[at] = from[at];
  }
}

/// The block of the heap that holds `address`, or an empty range.
AddressRange heap_block_at(const World& world, Address address) {
  const Address end =
      world.arena.heap().begin + world.memory.read<std::uint32_t>(emu::heap_used(world.arena));
  for (Address at = world.arena.heap().begin; at < end && at < address;) {
    const auto header = world.memory.read<emu::BlockHeader>(at);
    const AddressRange block{at + sizeof header, at + sizeof header + header.size};
    if (header.size > world.arena.heap().size()) break;
    if (block.contains(address)) return block;
    at = at + header.span();
  }
  return {address, address};
}

}  // namespace

std::vector<PointeeLog::Entry> PointeeLog::read(std::span<const std::uint8_t> log) {
  const auto take = [&log](std::size_t count) {
    if (count > log.size()) fail("a log of what pointers point to is cut short");
    return std::exchange(log, log.subspan(count)).first(count);
  };
  std::vector<Entry> entries;
  while (!log.empty()) {
    Header header{};
    std::memcpy(&header, take(sizeof header).data(), sizeof header);
    entries.push_back({header, take(header.size), take(header.size), take(header.changes)});
  }
  return entries;
}

PointeeLog::Bounds PointeeLog::bounds_of(Address address, Site site) {
  if (world_.arena.stack().contains(address)) {
    // Nothing lives below ESP, so that is only a number which looks like a pointer.
    if (address < site.esp) return {};
    const auto marks = frames.find(site);
    if (marks == frames.end()) {
      unknown_sites.insert(site);
      return {};
    }
    Bounds bounds{0, world_.arena.stack().end - address};
    for (auto mark = std::ranges::upper_bound(marks->second, address, {}, &emu::FrameMark::address);
         mark != marks->second.end(); ++mark) {
      const std::uint32_t distance = std::min(mark->address - address, bounds.most);
      if (bounds.likely == 0) bounds.likely = distance;
      if (mark->kind >= emu::FrameMark::Kind::saved) return {bounds.likely, distance};
    }
    return bounds;
  }
  Address end = address;
  if (const std::uint32_t object = world_.object_at(address); object != none) {
    end = world_.extent(object).end;
  } else if (world_.arena.heap().contains(address)) {
    end = heap_block_at(world_, address).end;
  } else if (const emu::Section* section =
                 world_.image() != nullptr ? world_.image()->section_at(address) : nullptr) {
    end = section->range.end;
  }
  const std::uint32_t size = std::min(end - address, largest_pointee);
  return {size, size};
}

/// With its terminator; `most` if it has none.
std::uint32_t PointeeLog::text_size(Address address, std::uint32_t most, std::uint32_t unit) const {
  for (std::uint32_t at = 0; at + unit <= most; at += unit) {
    if (load_bits(world_.memory.at(address + at), unit) == 0) return at + unit;
  }
  return most;
}

void PointeeLog::add(std::uint32_t call, std::uint32_t index, const Marshaller& callee,
                     const Reach& reach, std::span<const std::uint32_t> words, Site site) {
  const Marshaller::Argument& argument = callee.arguments[index];
  const Address address{words[argument.word]};
  if (!address) return;
  const bool is_local = world_.arena.stack().contains(address);
  const auto [likely, most] = bounds_of(address, site);
  if (most == 0) return;

  const Type* const type = argument.pointee();
  const std::uint32_t unit = type != nullptr ? type->size : 1;
  Header header{call, index, address, 0, reach.bytes};
  if (reach.known != nullptr) {
    const emu::BufferArgument::Extent extent = reach.known->extent(words);
    const auto bytes = static_cast<std::uint32_t>(
        std::min<std::uint64_t>(extent.bytes.value_or(extent.terminated ? most : 0), most));
    header.certain = extent.terminated ? text_size(address, bytes, reach.known->unit) : bytes;
  } else if (!reach.is_exact && argument.passing != Parameter::Passing::span) {
    const bool is_in_image = !is_local && !world_.arena.range().contains(address);
    const bool is_text = type != nullptr
                             ? type->is_character
                             : is_in_image && std::isprint(*world_.memory.at(address)) != 0;
    if (is_text)
      (type != nullptr ? header.certain : header.size) =
          std::max(header.certain, text_size(address, most, 1));
    // A number right after a pointer is usually its length. One that does not fit is something
    // else.
    const Marshaller::Argument* next =
        index + 1 < callee.arguments.size() ? &argument + 1 : nullptr;
    const std::uint64_t length =
        next != nullptr && next->is_integer() && argument.passing != Parameter::Passing::reference
            ? load_bits(reinterpret_cast<const std::uint8_t*>(&words[next->word]),
                        std::min(next->size, 4U)) *
                  unit
            : 0;
    // Text ends at its terminator, unless something was put after it.
    const auto goes_on = [&](std::uint32_t end) {
      for (std::uint32_t at = text_size(address, most, 1); !is_in_image && at < end; ++at) {
        if (*world_.memory.at(address + at) != 0 && !is_garbage(address + at)) return true;
      }
      return false;
    };
    if (const auto bytes = static_cast<std::uint32_t>(length);
        length <= (unit == 1 ? most : likely) && (!is_text || goes_on(bytes))) {
      const bool fits =
          is_local ? bytes <= likely && unit == 1 && (!is_text || bytes == likely) : bytes == most;
      std::uint32_t& size = fits ? header.certain : header.size;
      size = std::max(size, bytes);
    }
    // What the caller stores after the pointer and never reads can only be meant for the callee.
    if (is_local && (!is_text || goes_on(likely))) header.size = std::max(header.size, likely);
  }
  header.certain = std::min(header.certain, most);
  header.size = std::max(header.size, header.certain);
  // The log of calls has the declared type's bytes already.
  if (type != nullptr && !type->is_character && header.size <= unit &&
      argument.passing != Parameter::Passing::value)
    header.size = header.certain = 0;
  append(header, argument);
}

void PointeeLog::add_result(const Marshaller::Argument& result, Address address) {
  // Only a pointer to the image's constants may be to the port's own copy of them.
  if (result.type == nullptr || !(result.is_const || result.type->is_character) ||
      world_.arena.range().contains(address) || world_.object_at(address) != none ||
      world_.undeclared->contains(address))
    return;
  const std::uint32_t most = bounds_of(address, {}).most;
  const std::uint32_t size =
      result.type->is_character ? text_size(address, most, 1) : std::min(result.size, most);
  append({none, 0, address, size, size}, result);
}

void PointeeLog::append(Header header, const Marshaller::Argument& argument) {
  const bool is_logged_whole =
      argument.type != nullptr && argument.passing != Parameter::Passing::value;
  log_stores(header.address);
  // With no stores, the entry still tells the follower to look for its own.
  if (header.size == 0 && world_.object_at(header.address) == none &&
      !world_.arena.heap().contains(header.address))
    return;
  header.changes = static_cast<std::uint32_t>(stores_.size());
  const std::size_t start = log_->size();
  append_bytes(*log_, &header, sizeof header);
  append_bytes(*log_, world_.memory.at(header.address), header.size);
  log_->resize(log_->size() + header.size, 0xFF);
  std::uint8_t* const bytes = log_->data() + start + sizeof header;
  const bool is_local = world_.arena.stack().contains(header.address);
  const std::span<const std::uint8_t> fields =
      is_logged_whole ? argument.mask : std::span<const std::uint8_t>{};
  for (std::uint32_t at = 0; at < header.size; ++at) {
    const Address byte = header.address + at;
    const bool is_unset = is_local ? is_garbage(byte) : world_.is_padding(byte);
    if (is_unset || (!fields.empty() && fields[at % fields.size()] == 0))
      bytes[at] = bytes[header.size + at] = 0;
  }
  log_->append_range(stores_);
  append_bytes(plan_, log_->data() + start, log_->size() - start);
}

void PointeeLog::copy_entry(Header header, NativeWord pointer) {
  const std::uint8_t* const mask = &plan_[followed_] + sizeof header + header.size;
  const std::optional<Address> address = world_.to_guest(pointer);
  if (address && *address) {
    world_.collect_globals();
    log_stores(*address);
  } else {
    // The port passes a copy of its own, so there are no stores to compare.
    stores_.assign(mask + header.size, mask + header.size + header.changes);
  }
  header.changes = static_cast<std::uint32_t>(stores_.size());
  append_bytes(*log_, &header, sizeof header);
  const std::size_t start = log_->size();
  log_->resize(start + header.size);
  const bool is_readable = address ? world_.memory.is_readable(*address, header.size) : true;
  if (is_readable)
    read_masked(reinterpret_cast<const std::uint8_t*>(pointer), mask,
                std::span(*log_).subspan(start));
  append_bytes(*log_, mask, header.size);
  log_->append_range(stores_);
}

const std::vector<std::uint32_t>& PointeeLog::reached_from(std::uint32_t object) {
  const auto [known, added] = reached_.try_emplace(object, std::vector{object});
  std::vector<std::uint32_t>& reached = known->second;
  for (std::size_t next = 0; added && next < reached.size(); ++next) {
    for (const Scalar& scalar : world_.schema.scalars) {
      if (scalar.object != reached[next]) continue;
      for (const std::uint32_t target :
           std::span(scalar.targets).first(scalar.declared_targets())) {
        if (!std::ranges::contains(reached, target)) reached.push_back(target);
      }
    }
  }
  return reached;
}

void PointeeLog::log_stores(Address address) {
  stores_.clear();
  unfiltered_.clear();
  if (const std::uint32_t object = world_.object_at(address); object != none) {
    for (const std::uint32_t each : reached_from(object)) {
      const AddressRange extent = world_.extent(each);
      world_.memory.log_changes({each == object ? address : extent.begin, extent.end}, unfiltered_);
    }
  } else if (world_.arena.heap().contains(address)) {
    world_.memory.log_changes({address, heap_block_at(world_, address).end}, unfiltered_);
  }
  for (std::size_t at = 0; at < unfiltered_.size(); at += 5) {
    const Address byte{static_cast<std::uint32_t>(load_bits(&unfiltered_[at], 4))};
    const auto holds_it = [byte](AddressRange freed) { return freed.contains(byte); };
    if (!world_.is_padding(byte) && std::ranges::none_of(world_.memory.heap.freed, holds_it))
      append_bytes(stores_, &unfiltered_[at], 5);
  }
}

}  // namespace doppel
