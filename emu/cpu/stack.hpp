#pragma once

#include <algorithm>
#include <cstdint>

#include "emu/memory/memory.hpp"

namespace doppel::emu {

/// Fills the guest's stack with garbage before each run, as deep as the code has been seen to go.
/// A result that depends on an uninitialised local then changes from run to run.
class Stack {
 public:
  Stack(const Memory& memory, AddressRange range)
      : memory_(memory), range_(range), top_page_(range.end - page_size), low_(top_page_) {}

  /// `survey` looks at how deep the last run went, which is slow.
  void refill(std::uint32_t garbage, bool survey) {
    if (survey) [[unlikely]] {
      measure();
      fill(top_page_, range_.end, deep_garbage_ = garbage);
    }
    fill(low_, range_.end, garbage_ = garbage);
    if (survey || reads_beyond_) [[unlikely]] {
      fill_beyond();
    }
  }

  /// The CPU is about to use `page`, for the first time since it last forgot its pages.
  void reach(Address page) {
    if (page == range_.end && !std::exchange(reads_beyond_, true)) fill_beyond();
    if (!range_.contains(page) || page >= std::min(low_, top_page_)) return;
    fill(page, std::min(low_, top_page_), garbage_);
    low_ = page;
  }

  /// Stops refilling pages that one deep recursion reached. If true, the CPU must forget its pages.
  bool shrink() {
    if (low_ >= top_page_ - page_size) return false;
    low_ = top_page_;
    return true;
  }

  /// Whether a fault at `page` comes from taking a word beyond the stack's end for a pointer.
  static bool came_from_beyond(Address page, std::uint32_t garbage) {
    const std::uint32_t word = word_beyond(garbage);
    return word != garbage &&
           AddressRange{Address{word} - 0x10000, Address{word} + 0x10000}.contains(page);
  }

 private:
  /// Garbage that is noise differs there from the rest, so that a fault shows where it came from.
  /// The values that code tests for, such as 0 and -1, stay as they are.
  static std::uint32_t word_beyond(std::uint32_t garbage) {
    const bool is_noise = garbage >= 0x80000000 && garbage < 0xFE000000;
    return is_noise ? garbage ^ 0x01000000 : garbage;
  }
  void fill_beyond() const { fill(range_.end, range_.end + page_size, word_beyond(garbage_)); }

  void fill(Address begin, Address end, std::uint32_t word) const {
    std::fill_n(reinterpret_cast<std::uint32_t*>(memory_.at(begin)), (end - begin) / 4, word);
  }

  void measure() {
    constexpr std::uint32_t margin = 64;
    if (!std::exchange(measured_, true)) {
      low_ = range_.end - margin;
      return;
    }
    // Another machine on the same memory has filled the page since, so it shows nothing.
    if (memory_.read<std::uint32_t>(top_page_) != deep_garbage_) return;
    // If every word equals the next, nothing below `low_` was written.
    const std::uint8_t* const deep = memory_.at(top_page_);
    if (low_ <= top_page_ || std::memcmp(deep, deep + 4, low_ - top_page_ - 4) == 0) return;
    for (Address word = top_page_; word < low_; word = word + 4) {
      if (memory_.read<std::uint32_t>(word) != deep_garbage_) {
        low_ = std::max(top_page_, Address{word.value / margin * margin} - margin);
      }
    }
  }

  const Memory& memory_;
  AddressRange range_;
  Address top_page_;
  Address low_;
  bool measured_ = false;
  bool reads_beyond_ = false;  ///< Only code that does so pays for refilling that page.
  std::uint32_t garbage_ = 0;
  std::uint32_t deep_garbage_ = 0;  ///< What the top page holds below `low_`.
};

}  // namespace doppel::emu
