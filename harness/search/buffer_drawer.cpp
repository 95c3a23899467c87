#include "harness/search/buffer_drawer.hpp"

#include <algorithm>
#include <bit>

namespace doppel {
namespace {

/// The bytes that a buffer may cost a case, on average.
constexpr std::size_t cheap_bytes = 256;
/// Longer content repeats, unless it is plain random bytes. A prime, to suit no table's size.
constexpr std::size_t longest_pattern = 4099;

}  // namespace

BufferDrawer::BufferDrawer(const Schema& schema, std::size_t index,
                           std::vector<const DrawTable*> tables, const Constants& constants,
                           Random& random)
    : schema_(schema),
      buffer_(schema.buffers[index]),
      index_(index),
      tables_(std::move(tables)),
      random_(random) {
  const NumberSet lengths(Type::Kind::unsigned_integer, 4,
                          range(buffer_.shortest, buffer_.longest));
  const Boundaries found(lengths, constants);
  for (const auto* list : {&found.edges, &found.constants, &found.powers}) {
    for (const std::uint64_t length : *list) {
      boundaries_.push_back(static_cast<std::uint32_t>(length));
    }
  }
  // A limit in the code may count bytes or elements, and may leave room for a terminator.
  std::set<std::int64_t> limits{256, 1024, 4096, buffer_.capacity - 1};
  for (const std::int64_t constant : constants.integers)
    limits.insert({std::abs(constant), std::abs(constant) / buffer_.element_size});
  std::set<std::uint32_t> stretched;
  for (const std::int64_t limit : limits) {
    for (const std::int64_t length : {limit - 1, limit, limit + 1}) {
      if (length > buffer_.longest && length <= buffer_.capacity)
        stretched.insert(static_cast<std::uint32_t>(length));
    }
  }
  stretched_.assign_range(stretched);
}

std::size_t BufferDrawer::draw_length(std::uint32_t reach) const {
  const std::size_t room = buffer_.longest - buffer_.shortest;
  if (reach == DrawTable::any && !stretched_.empty() && random_.one_in(256)) {
    const std::size_t length = random_.pick(stretched_);
    if (random_.below(length * buffer_.element_size) <= cheap_bytes) return length;
  }
  if (reach == DrawTable::any && random_.one_in(2)) {
    const auto digits = static_cast<std::size_t>(std::bit_width(room | 1));
    const std::size_t magnitude = std::size_t{2} << random_.below(digits);
    const std::size_t extra = random_.one_in(2) ? random_.pick(boundaries_) - buffer_.shortest
                                                : random_.below(std::min(magnitude, room + 1));
    if (random_.below(extra * buffer_.element_size + 1) <= cheap_bytes) {
      return buffer_.shortest + extra;
    }
  }
  return buffer_.shortest + random_.below(std::min(room, std::size_t{8} << random_.below(4)) + 1);
}

void BufferDrawer::draw_element(std::uint8_t* element, std::uint32_t reach) const {
  for (std::size_t leaf = 0; leaf < tables_.size(); ++leaf) {
    const DrawTable& table = *tables_[leaf];
    store_bits(element + buffer_.leaves[leaf].offset, table.numbers.size,
               table.draw(random_, reach));
  }
}

void BufferDrawer::change_element(Bytes& bytes, std::uint32_t reach) const {
  if (bytes.empty()) return;
  const std::size_t size = buffer_.element_size;
  draw_element(&bytes[random_.below(bytes.size() / size) * size], reach);
}

void BufferDrawer::draw_pattern(std::uint8_t* bytes, std::size_t count, std::uint32_t reach) const {
  const std::size_t size = buffer_.element_size;
  // With few distinct elements, equal neighbours, runs and repeats are common.
  const std::size_t distinct = random_.one_in(2) ? count : std::min(count, 1 + random_.below(4));
  if (size == 1 && tables_.size() == 1) {
    // Bytes are by far the most common elements, and this is several times as fast.
    Random local = random_;
    const DrawTable& table = *tables_[0];
    for (std::size_t at = 0; at < count; ++at) {
      bytes[at] = at < distinct ? static_cast<std::uint8_t>(table.draw(local, reach))
                                : bytes[local.below(distinct)];
    }
    random_ = local;
    return;
  }
  for (std::size_t at = 0; at < distinct; ++at) draw_element(bytes + at * size, reach);
  for (std::size_t at = distinct; at < count; ++at) {
    std::copy_n(bytes + random_.below(distinct) * size, size, bytes + at * size);
  }
}

void BufferDrawer::fill(Case& values, std::size_t length, std::uint32_t reach) const {
  Bytes& bytes = values.buffers[index_];
  bytes.resize(length * buffer_.element_size);
  if (buffer_.takes_any_bytes && reach == DrawTable::any && random_.one_in(3)) {
    std::size_t at = 0;
    for (; at + 8 <= bytes.size(); at += 8) store_bits(&bytes[at], 8, random_.next());
    for (; at < bytes.size(); ++at) bytes[at] = static_cast<std::uint8_t>(random_.next());
    return;
  }
  const std::size_t count = std::min(length, longest_pattern);
  draw_pattern(bytes.data(), count, random_.one_in(4) ? reach & DrawTable::small : reach);
  for (std::size_t done = count * buffer_.element_size; done < bytes.size(); done *= 2) {
    std::memcpy(&bytes[done], bytes.data(), std::min(done, bytes.size() - done));
  }
}

bool BufferDrawer::copy_other(Case& values) const {
  const std::size_t other = random_.below(values.buffers.size());
  Bytes& bytes = values.buffers[index_];
  const Bytes& source = values.buffers[other];
  if (other == index_ || schema_.buffers[other].element_size != buffer_.element_size) return false;
  const std::size_t count = source.size() / buffer_.element_size;
  const std::size_t first = random_.one_in(4) ? random_.below(count + 1) : 0;
  const std::size_t length = random_.one_in(4) ? random_.below(count - first + 1) : count - first;
  bytes.assign_range(
      std::span(source).subspan(first * buffer_.element_size, length * buffer_.element_size));
  schema_.normalize(buffer_, bytes);
  if (random_.one_in(2)) change_element(bytes, DrawTable::any);
  return true;
}

void BufferDrawer::next(Case& values, std::uint32_t reach) const {
  const std::size_t least = std::size_t{buffer_.shortest} * buffer_.element_size;
  if (least > cheap_bytes && random_.below(least) > cheap_bytes) {
    for (std::size_t turn = 0; turn < 4; ++turn) change_element(values.buffers[index_], reach);
  } else if (values.buffers.size() == 1 || !random_.one_in(3) || !copy_other(values)) {
    fill(values, draw_length(reach), reach);
  }
}

void BufferDrawer::mutate(Case& values) const {
  Bytes& bytes = values.buffers[index_];
  const std::size_t size = buffer_.element_size;
  const std::size_t count = bytes.size() / size;
  const std::size_t first = random_.below(count + 1);
  const std::size_t length = std::min(count - first, 1 + random_.below(1U << random_.below(6)));
  const auto at = [&](std::size_t element) {
    return bytes.begin() + static_cast<std::ptrdiff_t>(element * size);
  };
  switch (random_.below(8)) {
    case 0: bytes.erase(at(first), at(first + length)); break;
    case 1: {
      const Bytes part(at(first), at(first + length));
      bytes.insert_range(at(random_.below(count + 1)), part);
      break;
    }
    case 2: {
      Bytes part((1 + random_.below(4)) * size);
      draw_pattern(part.data(), part.size() / size, DrawTable::any);
      const std::size_t place = random_.one_in(2) ? count : first;
      bytes.insert_range(at(place), part);
      break;
    }
    case 3: {
      if (bytes.empty()) break;
      const auto bit = static_cast<std::uint8_t>(1U << random_.below(8));
      random_.pick(bytes) ^= bit;
      break;
    }
    case 4: next(values, DrawTable::any); return;
    default: change_element(bytes, DrawTable::any); return;
  }
  schema_.normalize(buffer_, bytes);
}

}  // namespace doppel
