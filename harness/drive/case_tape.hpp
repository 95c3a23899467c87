#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <span>
#include <vector>

#include "harness/model/case.hpp"

namespace doppel {

/// A long run of cases, each stored as its differences from the one before.
class CaseTape {
 public:
  /// Cases past this many bytes are dropped.
  static constexpr std::size_t size_limit = 512U << 20;

  void add(const Case& values) {
    if (tape_.size() > size_limit) return;
    last_.buffers.resize(values.buffers.size());
    write(last_.bytes, values.bytes);
    for (std::size_t index = 0; index < values.buffers.size(); ++index) {
      write(last_.buffers[index], values.buffers[index]);
    }
    if (!values.patches.empty() || values.failing_allocation != 0)
      extras_[count_] = {values.patches, values.failing_allocation};
    ++count_;
  }

  [[nodiscard]] std::size_t size() const { return count_; }

  /// Calls `visit` with each case, until it returns false.
  template <class Visit>
  void play(Visit visit) const {
    Case values;
    values.buffers.resize(last_.buffers.size());
    const std::uint8_t* next = tape_.data();
    for (std::size_t index = 0; index < count_; ++index) {
      read(next, values.bytes);
      for (Bytes& buffer : values.buffers) read(next, buffer);
      const auto extras = extras_.find(index);
      std::tie(values.patches, values.failing_allocation) =
          extras != extras_.end() ? extras->second : Extras{};
      if (!visit(values)) return;
    }
  }

 private:
  using Bytes = std::vector<std::uint8_t>;
  using Extras = std::pair<std::vector<Patch>, std::uint32_t>;
  static constexpr std::size_t line = 32;

  void put(std::size_t number) {
    tape_.resize(tape_.size() + 4);
    store_bits(&tape_[tape_.size() - 4], 4, number);
  }
  static std::size_t take(const std::uint8_t*& next) {
    next += 4;
    return load_bits(next - 4, 4);
  }

  /// The size; the offset and content of each line that changed; the size again.
  void write(Bytes& before, std::span<const std::uint8_t> after) {
    before.resize(after.size());
    put(after.size());
    for (std::size_t at = 0; at < after.size(); at += line) {
      const auto part = after.subspan(at, std::min(line, after.size() - at));
      if (std::memcmp(&before[at], part.data(), part.size()) == 0) continue;
      std::memcpy(&before[at], part.data(), part.size());
      put(at);
      tape_.insert(tape_.end(), part.begin(), part.end());
    }
    put(after.size());
  }
  static void read(const std::uint8_t*& next, Bytes& bytes) {
    bytes.resize(take(next));
    for (std::size_t at = take(next); at < bytes.size(); at = take(next)) {
      const std::size_t size = std::min(line, bytes.size() - at);
      std::memcpy(&bytes[at], next, size);
      next += size;
    }
  }

  Bytes tape_;
  std::map<std::size_t, Extras> extras_;  ///< Of the few cases that have any.
  Case last_;
  std::size_t count_ = 0;
};

}  // namespace doppel
