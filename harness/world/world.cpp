#include "harness/world/world.hpp"

#include <algorithm>

#include "emu/windows/process.hpp"

namespace doppel {
namespace {

constexpr std::uint8_t data = emu::Memory::readable | emu::Memory::writable;

// Not zero, so that a zero written just outside an object is a change.
constexpr std::uint8_t between_objects = 0xA5;

// Above this, noise is made again when it changes, not kept for each kind.
constexpr std::size_t largest_cached_noise = 256 << 10;

}  // namespace

World::World(const Schema& inputs, const emu::Arena& places, const emu::Image* image)
    : schema(inputs),
      arena(places),
      image_(image),
      initial_(inputs.simplest()),
      resolved_(inputs.size / 4 + 1),
      noise_cache_(Schema::noise_kinds),
      noise_offset_(inputs.noise().offset) {
  emu::map_system(memory, arena);
  if (image != nullptr) {
    emu::map_image(memory, arena, *image);
    undeclared.emplace(schema, *image, memory);
  }
  memory.heap.size_of_object = [this](Address address) {
    const std::uint32_t object = object_at(address);
    return object == none || schema.objects[object].is_fixed ? 0 : extents_[object].end - address;
  };
  has_padding_ = !schema.padding.empty() ||
                 std::ranges::any_of(schema.objects,
                                     [](const Object& object) { return !object.mask.empty(); });
  for (const Object& object : schema.objects) {
    extents_.push_back(object.is_fixed ? object.region : AddressRange{});
    if (object.type == nullptr) continue;
    if (!object.is_fixed || image == nullptr) memory.map(object.region, data);
    if (!object.is_fixed) memory.fill(object.region, between_objects);
    if (!memory.is_readable(object.region.begin, object.size)) {
      fail("the global {} at {} is not inside {}, which spans {} to {}; check its address",
           object.name, object.region.begin, image->name, image->base, image->range().end);
    }
    if (object.native == nullptr) continue;
    natives_.push_back(&object);
    const auto* native = static_cast<const std::uint8_t*>(object.native);
    native_values_.emplace_back(native, native + object.size);
  }
  for (const Scalar& scalar : schema.scalars) {
    if (scalar.role == Scalar::Role::pointer)
      pointers_.push_back({scalar.offset, scalar.declared_targets(), scalar.targets.data()});
  }
  std::uint32_t word = 0;
  for (const Parameter& parameter : schema.routine.port.signature.parameters) {
    const emu::Shape shape = shape_of(parameter);
    if (shape.size < 4 && parameter.type().kind == Type::Kind::signed_integer) {
      signed_narrows_.push_back({word, 32 - 8 * shape.size});
    }
    word += parameter.passing == Parameter::Passing::span ? 2 : shape.words();
  }
  plan_copies();

  for (const Scalar& scalar : schema.scalars) {
    if (image == nullptr || scalar.object == none || scalar.role != Scalar::Role::number ||
        !schema.objects[scalar.object].is_fixed)
      continue;
    const Address address = schema.objects[scalar.object].region.begin + scalar.offset_in_object;
    const std::uint64_t bits = load_bits(memory.at(address), scalar.size);
    if (scalar.numbers->contains(bits)) scalar.set(initial_, bits);
  }
  schema.adjust(initial_);
}

void World::plan_copies() {
  constexpr std::uint32_t worth_a_gap = 256;
  std::uint32_t from = 0;
  for (const Schema::Copy& copy : schema.copies) {
    const auto is_in = [&](const auto& value) { return value.offset - copy.from < copy.size; };
    const bool is_direct = copy.size >= worth_a_gap && schema.objects[copy.object].mask.empty() &&
                           std::ranges::none_of(pointers_, is_in) &&
                           std::ranges::none_of(schema.lengths, is_in);
    copies_.push_back({copy, is_direct});
    if (!is_direct) continue;
    to_resolve_.push_back({from, copy.from - from});
    from = copy.from + copy.size;
  }
  to_resolve_.push_back({from, schema.size - from});
}

World::~World() {
  for (std::size_t index = 0; index < natives_.size(); ++index) {
    std::ranges::copy(native_values_[index], static_cast<std::uint8_t*>(natives_[index]->native));
  }
  if (loaded_world != this) return;
  loaded_world = nullptr;
  tied_globals = {};
}

void World::load(const Case& values) {
  if (loaded_world != this) [[unlikely]] {
    loaded_world = this;
    tie_globals();
  }
  const std::uint32_t noise = values.bytes[noise_offset_];
  const bool moved = noise != noise_;
  if (moved) [[unlikely]]
    change_noise(noise);
  // A quarter of the cases, the simplest among them, are left as the file has them.
  const Scramble scramble =
      forced_scramble
          ? *forced_scramble
          : Scramble{noise % 8 < 2 ? std::uint8_t{0} : std::uint8_t{Scramble::all}, noise};
  if (moved || scramble != scramble_ || (undeclared && undeclared->count() != undeclared_filled_))
      [[unlikely]] {
    change_scramble(scramble);
  }
  if (!values.patches.empty() || !patches_.empty()) [[unlikely]]
    load_patches(values);
  memory.heap.failing_request = values.failing_allocation;
  auto* resolved = reinterpret_cast<std::uint8_t*>(resolved_.data());
  for (const auto [offset, size] : to_resolve_) {
    copy_bytes(resolved + offset, values.bytes.data() + offset, size);
  }
  is_stretched_ = false;
  for (std::size_t index = 0; index < values.buffers.size(); ++index) load_buffer(values, index);
  for (auto [offset, size, buffer, pointer] : schema.lengths) {
    const Scalar& scalar = schema.scalars[pointer];
    if (const std::uint64_t choice = scalar.get(values); choice > scalar.declared_targets())
        [[unlikely]] {
      buffer = schema.objects[scalar.targets[choice - 1]].buffer;
    }
    store_bits(resolved + offset, size,
               static_cast<std::uint32_t>(values.buffers[buffer].size()) /
                   schema.buffers[buffer].element_size);
  }
  const std::uint8_t* const direct = values.bytes.data();
  const AddressRange* const extents = extents_.data();
  has_alias_ = false;
  for (const auto [offset, declared_targets, targets] : pointers_) {
    const std::uint64_t choice = load_bits(direct + offset, 4);
    has_alias_ |= choice > declared_targets;
    if (choice != 0) store_bits(resolved + offset, 4, extents[targets[choice - 1]].begin.value);
  }
  for (const auto [word, spare] : signed_narrows_) {
    resolved_[word] =
        static_cast<std::uint32_t>(static_cast<std::int32_t>(resolved_[word] << spare) >> spare);
  }
  if ((scramble.parts & Scramble::high_bits) != 0) {
    for (const std::uint32_t at : schema.high_bytes)
      resolved[at] ^= static_cast<std::uint8_t>(1 + (scramble.seed * 37 + at) % 255);
  }
  if (const std::uint8_t garbage = scramble.padding_byte(); garbage != 0) {
    for (const std::uint32_t at : schema.padding) resolved[at] = garbage;
  }
  const auto setter = memory.setter();
  for (const Copy& copy : copies_) {
    const std::uint8_t* source = copy.is_direct ? direct : resolved;
    setter(copy.target, source + copy.from, copy.size);
  }
}

void World::tie_globals() const {
  guest_base = memory.guarded_base();
  tied_globals = {};
  if (natives_.empty()) return;
  tied_globals.span = natives_[0]->region;
  for (const Object* global : natives_) {
    tied_globals.span = {std::min(tied_globals.span.begin, global->region.begin),
                         std::max(tied_globals.span.end, global->region.end)};
  }
  tied_globals.to_host = [](Address address) -> std::uintptr_t {
    return loaded_world->to_host(address, true);
  };
  tied_globals.to_guest = [](std::uintptr_t host) {
    return loaded_world->to_guest(host).value_or(Address{0xFFFFFFFFU});
  };
}

void World::change_scramble(const Scramble& scramble) {
  scramble_ = scramble;
  for (std::size_t index = 0; index < schema.objects.size(); ++index) {
    if (schema.objects[index].buffer == none) fill_padding(schema.objects[index], extents_[index]);
  }
  if (!undeclared) return;
  undeclared->fill(scramble);
  undeclared_filled_ = undeclared->count();
}

void World::fill_padding(const Object& object, AddressRange extent) {
  if (object.mask.empty()) return;
  const std::uint8_t garbage = scramble_.padding_byte();
  for (std::uint32_t at = 0; at < extent.size(); ++at) {
    if (object.mask[at % object.mask.size()] == 0) memory.set(extent.begin + at, &garbage, 1);
  }
}

bool World::is_padding(Address address) const {
  const std::uint32_t object = has_padding_ ? object_at(address) : none;
  if (object == none) return false;
  const std::vector<std::uint8_t>& mask = schema.objects[object].mask;
  return !mask.empty() && mask[(address - extents_[object].begin) % mask.size()] == 0;
}

void World::load_patches(const Case& values) {
  patches_.append_range(values.patches);
  for (const Patch& patch : patches_) {
    const std::uint32_t bits = schema.noise_at(values, patch.object, patch.offset, patch.size);
    memory.set(extents_[patch.object].begin + patch.offset, &bits, patch.size);
  }
  patches_ = values.patches;
}

// An object touches the end of its pages under even noise and their start under odd noise, so that
// an access just outside it, at either end and by either side, faults in half of the cases.
void World::change_noise(std::uint32_t noise) {
  const bool moves = noise_ == none || (noise ^ noise_) % 2 != 0;
  noise_ = noise;
  std::vector<std::uint8_t>& cache = noise_cache_[noise % Schema::noise_kinds];
  std::size_t used = 0;
  for (std::size_t index = 0; index < schema.objects.size(); ++index) {
    const Object& object = schema.objects[index];
    AddressRange& extent = extents_[index];
    if (moves && !object.is_fixed && object.buffer == none) {
      memory.fill(extent, between_objects);
      const Address begin = noise % 2 != 0 ? object.region.begin : object.region.end - object.size;
      memory.fill(extent = {begin, begin + object.size}, 0);
    }
    for (const auto [offset, size] : object.noise) {
      if (cache.size() == used) {
        cache.resize(used + size);
        Schema::fill_noise(object, noise, offset, std::span(cache).subspan(used));
      }
      memory.set(extent.begin + offset, &cache[used], size);
      used += size;
    }
  }
  for (Copy& copy : copies_) copy.target = extents_[copy.object].begin + copy.to;
  if (used > largest_cached_noise) cache = {};
}

void World::load_buffer(const Case& values, std::size_t index) {
  const Buffer& buffer = schema.buffers[index];
  const Object& object = schema.objects[buffer.object];
  const std::vector<std::uint8_t>& bytes = values.buffers[index];
  const auto size = static_cast<std::uint32_t>(bytes.size());
  const std::uint32_t whole = size + (buffer.is_text ? buffer.element_size : 0);
  const std::uint32_t slack =
      values.bytes[schema.scalars[buffer.slack].offset] * object.type->alignment;
  const bool is_long = size > buffer.longest * buffer.element_size;
  is_stretched_ |= is_long;
  const AddressRange region = is_long ? buffer.long_region : object.region;
  if (is_long && mapped_long_regions_.insert(index).second) {
    memory.map(region, data);
    memory.fill(region, between_objects);
  }
  const Address begin = noise_ % 2 != 0 ? region.begin + slack : region.end - slack - whole;
  AddressRange& extent = extents_[buffer.object];
  memory.fill(extent, between_objects);
  extent = {begin, begin + whole};
  if (size != 0) memory.set(begin, bytes.data(), size);
  if (buffer.is_text) memory.fill({begin + size, extent.end}, 0);
  fill_padding(object, extent);
}

std::uint32_t World::object_at(Address address) const {
  const auto found =
      std::ranges::find_if(extents_, [&](AddressRange in) { return in.contains(address); });
  return found == extents_.end() ? none : static_cast<std::uint32_t>(found - extents_.begin());
}

World::Spot World::spot_at(Address address) const {
  const std::uint32_t index = object_at(address);
  if (index == none) {
    std::string name = image_ != nullptr ? image_->describe(address) : fmt::to_string(address);
    if (arena.heap().contains(address))
      name = fmt::format("heap+0x{:X}", address - arena.heap().begin);
    if (arena.runtime_state().contains(address)) name = "the state of rand";
    if (arena.objects().contains(address)) name += " (outside every object)";
    return {name, &internal::type_of<std::uint8_t>(), {address, address + 1}};
  }
  const Object& object = schema.objects[index];
  const std::uint32_t offset = address - extents_[index].begin;
  const Part part = part_at(*object.type, offset % object.type->size);
  const bool indexed =
      object.buffer != none || (!object.is_fixed && object.type->kind <= Type::Kind::pointer);
  const Address begin = address - offset % object.type->size + part.offset;
  return {
      object.name + (indexed ? fmt::format("[{}]", offset / object.type->size) : "") + part.path,
      part.type,
      {begin, begin + part.size}};
}

std::string World::format_address(Address address) const {
  if (!address) return "null";
  for (std::size_t index = 0; index < extents_.size(); ++index) {
    if (extents_[index].begin == address) return "&" + schema.objects[index].name;
  }
  return object_at(address) == none ? fmt::to_string(address) : "&" + spot_at(address).name;
}

std::vector<std::uint8_t> World::bytes_after(const emu::Changes& changes,
                                             AddressRange range) const {
  std::vector<std::uint8_t> bytes(memory.at(range.begin), memory.at(range.end));
  const auto ends_before = [&](const emu::ChangedLine& line) {
    return line.address + line.size <= range.begin;
  };
  for (auto line = std::ranges::partition_point(changes, ends_before);
       line != changes.end() && line->address < range.end; ++line) {
    const AddressRange part{std::max(line->address, range.begin),
                            std::min(line->address + line->size, range.end)};
    std::copy_n(line->bytes.begin() + (part.begin - line->address), part.size(),
                bytes.begin() + (part.begin - range.begin));
  }
  return bytes;
}

std::optional<Address> World::to_guest(NativeWord host) const {
  if (host == 0) return Address{};
  if (const NativeWord offset = host - memory.guarded_base(); offset >> 32 == 0) {
    return Address{static_cast<std::uint32_t>(offset)};
  }
  std::optional<Address> found;
  for (const Object* global : natives_) {
    const NativeWord offset = host - reinterpret_cast<NativeWord>(global->native);
    // One past the end counts, since loops stop there.
    if (offset <= global->size) found = global->region.begin + static_cast<std::uint32_t>(offset);
    if (offset < global->size) break;
  }
  return found;
}

void World::lend_globals() const {
  for (const Object* global : natives_) {
    copy_bytes(global->native, memory.at(global->region.begin), global->size);
  }
}

void World::collect_globals() {
  for (const Object* global : natives_) {
    if (same_bytes(global->native, memory.at(global->region.begin), global->size)) continue;
    std::memcpy(memory.for_writing(global->region.begin, global->size).data(), global->native,
                global->size);
  }
}

}  // namespace doppel
