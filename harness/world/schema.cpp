#include "harness/world/schema.hpp"

#include <algorithm>
#include <bit>

#include "emu/support/format.hpp"
#include "emu/support/suggest.hpp"
#include "harness/support/random.hpp"

namespace doppel {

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
      std::clamp<std::size_t>(bytes.size() / buffer.element_size, buffer.shortest, buffer.longest);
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
    if (bytes / buffer.element_size > buffer.longest || bytes % buffer.element_size != 0) {
      fail("adjust() gave {} {} bytes, but its domain allows {} elements of {} at most",
           objects[buffer.object].name, bytes, buffer.longest, buffer.element_size);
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

std::vector<std::uint8_t> Schema::encode(const Case& values) const {
  std::vector<std::uint8_t> raw = values.bytes;
  for (const std::vector<std::uint8_t>& bytes : values.buffers) {
    if (&bytes != &values.buffers.back()) {
      raw.append_range(
          std::bit_cast<std::array<std::uint8_t, 4>>(static_cast<std::uint32_t>(bytes.size())));
    }
    raw.append_range(bytes);
  }
  return raw;
}

void Schema::decode(std::span<const std::uint8_t> raw, Case& values) const {
  const auto take = [&raw](std::size_t count) {
    const auto part = raw.first(std::min(count, raw.size()));
    raw = raw.subspan(part.size());
    return part;
  };
  values.bytes.assign_range(take(size));
  values.bytes.resize(size);
  values.buffers.resize(buffers.size());
  for (std::vector<std::uint8_t>& bytes : values.buffers) {
    const bool has_size = &bytes != &values.buffers.back() && raw.size() >= 4;
    bytes.assign_range(take(has_size ? load_bits(take(4).data(), 4) : raw.size()));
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
