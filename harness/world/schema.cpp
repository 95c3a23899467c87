#include "harness/world/schema.hpp"

#include <algorithm>
#include <bit>

#include "emu/support/format.hpp"
#include "emu/support/suggest.hpp"
#include "harness/support/random.hpp"

namespace doppel {

namespace {
/// Ends an encoding that has more than bytes and buffers.
constexpr std::uint32_t extras_mark = 0x1A5E7AD0;
}  // namespace

std::uint32_t Schema::noise_at(const Case& values, std::uint32_t object, std::uint32_t offset,
                               std::uint32_t length) const {
  std::array<std::uint8_t, 4> bytes{};
  fill_noise(objects[object], noise().get(values), offset, std::span(bytes).first(length));
  for (const Patch& patch : values.patches) {
    for (std::uint32_t at = 0; patch.object == object && at < patch.size; ++at) {
      if (patch.offset + at - offset < length)
        bytes[patch.offset + at - offset] = static_cast<std::uint8_t>(patch.bits >> 8 * at);
    }
  }
  return std::bit_cast<std::uint32_t>(bytes);
}

void Schema::fill_noise(const Object& object, std::uint64_t noise, std::uint32_t offset,
                        std::span<std::uint8_t> bytes) {
  const std::uint64_t seed = mix(hash_of(object.name) + noise);
  std::uint32_t word = 0;
  for (std::uint32_t at = offset; at < offset + bytes.size(); ++at) {
    if (at == offset || at % 4 == 0) {
      const std::uint64_t bits = mix(seed + at / 4 * Random::step);
      word = static_cast<std::uint32_t>(bits);
      // Flags and tables are often mostly zeros, or small numbers.
      if (noise / 2 % 4 == 1 && bits >> 61 != 0) word = 0;
      if (noise / 2 % 4 == 2) word &= 0x00030003;
    }
    bytes[at - offset] = static_cast<std::uint8_t>(word >> 8 * (at % 4));
  }
}

void Schema::plan_normalizing() {
  std::vector<bool> used(size);
  for (std::uint32_t index = 0; index < scalars.size(); ++index) {
    const Scalar& scalar = scalars[index];
    std::fill_n(used.begin() + scalar.offset, scalar.size, true);
    if (!scalar.numbers->takes_any_bits()) restricted_.push_back(index);
  }
  for (std::uint32_t at = 0; at < size; ++at) {
    if (!used[at]) unused_bytes_.push_back(at);
  }
  for (const Length& length : lengths) std::fill_n(used.begin() + length.offset, length.size, true);
  for (const std::uint32_t at : unused_bytes_) {
    if (!used[at] && !std::ranges::contains(high_bytes, at)) padding.push_back(at);
  }
}

const Scalar* Schema::find_scalar(std::string_view name) const {
  const auto found = scalars_by_name_.find(name);
  return found == scalars_by_name_.end() ? nullptr : &scalars[found->second];
}

std::uint32_t Schema::find_object(std::string_view name) const {
  const auto found = std::ranges::find(objects, name, &Object::name);
  return found == objects.end() ? none : static_cast<std::uint32_t>(found - objects.begin());
}

std::vector<std::string> Schema::names() const {
  std::vector<std::string> all;
  all.reserve(scalars.size() + buffers.size());
  for (const Scalar& scalar : scalars) all.push_back(scalar.name);
  for (const Buffer& buffer : buffers) all.push_back(objects[buffer.object].name + "[]");
  return all;
}

Case Schema::simplest() const {
  Case values{std::vector<std::uint8_t>(size), {buffers.size(), std::vector<std::uint8_t>{}}};
  for (const Scalar& scalar : scalars) scalar.set(values, scalar.simplest());
  normalize(values);
  return values;
}

void Schema::normalize(const Buffer& buffer, std::vector<std::uint8_t>& bytes) const {
  const std::size_t count =
      std::clamp<std::size_t>(bytes.size() / buffer.element_size, buffer.shortest, buffer.capacity);
  bytes.resize(count * buffer.element_size);
  if (buffer.takes_any_bytes) return;
  for (std::size_t start = 0; start < bytes.size(); start += buffer.element_size) {
    std::uint8_t* end = &bytes[start];
    for (const auto& [offset, values] : buffer.leaves) {
      std::uint8_t* leaf = &bytes[start + offset];
      std::fill(end, leaf, 0);
      store_bits(leaf, values->size, values->fit(load_bits(leaf, values->size)));
      end = leaf + values->size;
    }
    std::fill(end, &bytes[start] + buffer.element_size, 0);
  }
}

void Schema::normalize(Case& values) const {
  for (const std::uint32_t offset : unused_bytes_) values.bytes[offset] = 0;
  for (const std::uint32_t index : restricted_) {
    const Scalar& scalar = scalars[index];
    scalar.set(values, scalar.numbers->fit(scalar.get(values)));
  }
  for (std::size_t index = 0; index < buffers.size(); ++index) {
    normalize(buffers[index], values.buffers[index]);
  }
  adjust(values);
}

void Schema::run_adjusters(Case& values) const {
  Inputs inputs(*this, values);
  for (const auto adjuster : routine.adjusters) adjuster(inputs);
  for (std::size_t index = 0; index < buffers.size(); ++index) {
    const Buffer& buffer = buffers[index];
    const std::size_t bytes = values.buffers[index].size();
    if (bytes / buffer.element_size > buffer.capacity || bytes % buffer.element_size != 0) {
      fail("adjust() gave {} {} bytes, but its domain allows {} elements of {} at most",
           objects[buffer.object].name, bytes, buffer.capacity, buffer.element_size);
    }
  }
}

std::vector<bool> Schema::reachable(const Case& values) const {
  std::vector<bool> reached(objects.size());
  for (std::size_t index = 0; index < objects.size(); ++index)
    reached[index] = objects[index].is_fixed;
  // A length is an input even where the pointer is null.
  for (const Length& length : lengths) reached[buffers[length.buffer].object] = true;
  for (bool grew = true; std::exchange(grew, false);) {
    for (const Scalar& scalar : scalars) {
      if (scalar.role != Scalar::Role::pointer || scalar.get(values) == 0) continue;
      const std::uint32_t target = scalar.targets[scalar.get(values) - 1];
      if (!reached[target] && (scalar.object == none || reached[scalar.object])) {
        reached[target] = grew = true;
      }
    }
  }
  return reached;
}

// The encoding is Case::bytes, then the buffers, each but the last after its size in 4 bytes.
// Few cases need more. Theirs goes on with the patches, the failing allocation, the number of
// patches and a mark.

std::vector<std::uint8_t> Schema::encode(const Case& values) const {
  std::vector<std::uint8_t> raw = values.bytes;
  for (const std::vector<std::uint8_t>& bytes : values.buffers) {
    if (&bytes != &values.buffers.back()) {
      raw.append_range(
          std::bit_cast<std::array<std::uint8_t, 4>>(static_cast<std::uint32_t>(bytes.size())));
    }
    raw.append_range(bytes);
  }
  if (values.patches.empty() && values.failing_allocation == 0 && !is_stretched(values)) return raw;
  for (const Patch& patch : values.patches)
    raw.append_range(std::bit_cast<std::array<std::uint8_t, sizeof patch>>(patch));
  raw.append_range(std::bit_cast<std::array<std::uint8_t, 12>>(std::array{
      values.failing_allocation, static_cast<std::uint32_t>(values.patches.size()), extras_mark}));
  return raw;
}

void Schema::decode_extras(std::span<const std::uint8_t> extras, Case& values) const {
  values.failing_allocation = static_cast<std::uint32_t>(load_bits(extras.last(12).data(), 4));
  for (Patch patch{}; extras.size() > 12; extras = extras.subspan(sizeof patch)) {
    std::memcpy(&patch, extras.data(), sizeof patch);
    const bool fits = patch.object < objects.size() && patch.size <= 4 &&
                      std::has_single_bit(patch.size) &&
                      objects[patch.object].is_noise(patch.offset, patch.size);
    if (!fits) continue;
    patch.bits &= ~0U >> (32 - 8 * patch.size);
    values.patches.push_back(patch);
  }
}

void Schema::decode(std::span<const std::uint8_t> raw, Case& values) const {
  const auto take = [&raw](std::size_t count) {
    const auto part = raw.first(std::min(count, raw.size()));
    raw = raw.subspan(part.size());
    return part;
  };
  values.patches.clear();
  values.failing_allocation = 0;
  bool has_extras = raw.size() >= 12 && load_bits(raw.last(4).data(), 4) == extras_mark;
  if (has_extras) {
    const std::size_t extras = 12 + sizeof(Patch) * load_bits(raw.last(8).data(), 4);
    has_extras = extras <= raw.size();
    if (has_extras) {
      decode_extras(raw.last(extras), values);
      raw = raw.first(raw.size() - extras);
    }
  }
  values.bytes.assign_range(take(size));
  values.bytes.resize(size);
  values.buffers.resize(buffers.size());
  for (std::vector<std::uint8_t>& bytes : values.buffers) {
    const bool has_size = &bytes != &values.buffers.back() && raw.size() >= 4;
    bytes.assign_range(take(has_size ? load_bits(take(4).data(), 4) : raw.size()));
    const Buffer& buffer = buffers[static_cast<std::size_t>(&bytes - values.buffers.data())];
    if (!has_extras)
      bytes.resize(std::min(bytes.size(), std::size_t{buffer.longest} * buffer.element_size));
  }
  normalize(values);
}

std::size_t Schema::longest_encoding() const {
  std::size_t total = size;
  for (const Buffer& buffer : buffers)
    total += 4 + std::size_t{buffer.longest} * buffer.element_size;
  return total;
}

std::uint8_t* Inputs::find(std::string_view name, std::size_t size) const {
  const Scalar* scalar = schema_.find_scalar(name);
  if (scalar == nullptr || scalar->role != Scalar::Role::number) {
    fail("no number is named {}{}", name, scalar ? "" : did_you_mean(name, schema_.names()));
  }
  if (scalar->size != size) {
    fail("{} has {} bytes, not {}; give get() or set() its type", name, scalar->size, size);
  }
  return values_.bytes.data() + scalar->offset;
}

std::vector<std::uint8_t>& Inputs::bytes(std::string_view pointer) {
  return const_cast<std::vector<std::uint8_t>&>(std::as_const(*this).bytes(pointer));
}

const std::vector<std::uint8_t>& Inputs::bytes(std::string_view pointer) const {
  const std::uint32_t object = schema_.find_object(pointer);
  if (object == none || schema_.objects[object].buffer == none) {
    fail("no buffer is named {}; declare it with .input(\"{}\", buffer(0, 64))", pointer, pointer);
  }
  return values_.buffers[schema_.objects[object].buffer];
}

}  // namespace doppel
