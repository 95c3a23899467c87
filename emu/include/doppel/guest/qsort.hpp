#pragma once

/// `qsort` with the results of Microsoft's. The standard leaves the order of equal elements open,
/// so a port that sorts with any other algorithm differs from its original on ties.

#include <algorithm>
#include <coroutine>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

namespace doppel {

/// Microsoft changed the algorithm once.
enum class QsortOf : std::uint8_t {
  vc6,     ///< Visual C++ 6 and earlier.
  vc2002,  ///< Every later release.
};

namespace internal {

/// An algorithm that pauses for each comparison, so that emulated code can be the one to answer.
class Comparisons {
 public:
  /// To be awaited; gives the comparison function's result.
  struct Question {
    std::uintptr_t left = 0;
    std::uintptr_t right = 0;
  };

  struct promise_type {
    Question question;
    std::int32_t answer = 0;
    std::uintptr_t result = 0;

    Comparisons get_return_object() { return Comparisons(Handle::from_promise(*this)); }
    static std::suspend_always initial_suspend() { return {}; }
    static std::suspend_always final_suspend() noexcept { return {}; }
    void return_value(std::uintptr_t value) { result = value; }
    static void unhandled_exception() { throw; }
    auto await_transform(Question asked) {
      struct Answer : std::suspend_always {
        const std::int32_t* value;
        [[nodiscard]] std::int32_t await_resume() const { return *value; }
      };
      question = asked;
      return Answer{{}, &answer};
    }
  };

  Comparisons(Comparisons&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  ~Comparisons() {
    if (handle_) handle_.destroy();
  }

  /// Runs on with the answer to the last question, if there was one. Null at the end.
  const Question* next(std::int32_t answer) {
    handle_.promise().answer = answer;
    handle_.resume();
    return handle_.done() ? nullptr : &handle_.promise().question;
  }
  [[nodiscard]] std::uintptr_t result() const { return handle_.promise().result; }

 private:
  using Handle = std::coroutine_handle<promise_type>;

  explicit Comparisons(Handle handle) : handle_(handle) {}

  Handle handle_;
};

/// Sorts the elements at `base`. `swap_elements` takes the addresses of two different ones.
inline Comparisons sort(std::uintptr_t base, std::size_t count, std::size_t size, QsortOf release,
                        std::function<void(std::uintptr_t, std::uintptr_t)> swap_elements) {
  using Index = std::int64_t;
  struct Part {
    Index first, last;
  };
  const auto at = [=](Index index) { return base + static_cast<std::uintptr_t>(index) * size; };
  const auto compare = [=](Index left, Index right) {
    return Comparisons::Question{at(left), at(right)};
  };
  const auto swap = [&](Index left, Index right) {
    if (left != right) swap_elements(at(left), at(right));
  };

  // No `co_await` is part of a loop's condition, where GCC 16 and Clang give different results.
  std::vector<Part> parts;
  if (size != 0) parts.push_back({0, static_cast<Index>(count) - 1});
  while (!parts.empty()) {
    const auto [first, last] = parts.back();
    parts.pop_back();

    // Up to eight elements are sorted by selection: the first of the largest goes to the end.
    if (last - first < 8) {
      for (Index end = last; end > first; --end) {
        Index largest = first;
        for (Index other = first + 1; other <= end; ++other) {
          if (co_await compare(other, largest) > 0) largest = other;
        }
        swap(largest, end);
      }
      continue;
    }

    // Either partition leaves [first, down] and [up, last] to be sorted.
    Index pivot = first + (last - first + 1) / 2;
    Index up = first;
    Index down = last;
    bool lower_is_larger = false;
    if (release == QsortOf::vc6) {
      // The middle element is the pivot, and waits at the front.
      swap(pivot, first);
      for (;; swap(up, down--)) {
        for (++up; up <= last; ++up) {
          if (co_await compare(up, first) > 0) break;
        }
        for (; down > first; --down) {
          if (co_await compare(down, first) < 0) break;
        }
        if (down < up) break;
      }
      swap(first, down);
      lower_is_larger = down - first > last - up;
      --down;
    } else {
      // The median of three is the pivot. It stays among the elements, so a swap may move it.
      if (co_await compare(first, pivot) > 0) swap(first, pivot);
      if (co_await compare(first, last) > 0) swap(first, last);
      if (co_await compare(pivot, last) > 0) swap(pivot, last);
      for (;;) {
        if (up < pivot) {
          for (++up; up < pivot; ++up) {
            if (co_await compare(up, pivot) > 0) break;
          }
        }
        if (up >= pivot) {
          for (++up; up <= last; ++up) {
            if (co_await compare(up, pivot) > 0) break;
          }
        }
        for (--down; down > pivot; --down) {
          if (co_await compare(down, pivot) <= 0) break;
        }
        if (down < up) break;
        swap(up, down);
        if (pivot == down) pivot = up;
      }
      // Elements next to the gap that equal the pivot are already in place.
      for (; down > pivot; --down) {
        if (co_await compare(down, pivot) != 0) break;
      }
      if (down <= pivot) {
        if (down == pivot) --down;
        for (; down > first; --down) {
          if (co_await compare(down, pivot) != 0) break;
        }
      }
      lower_is_larger = down - first >= last - up;
    }
    // The smaller part goes first. The comparison function can tell.
    parts.push_back({up, last});
    parts.insert(parts.end() - (lower_is_larger ? 1 : 0), {first, down});
  }
  co_return 0;
}

}  // namespace internal

/// As `std::qsort`. `compare` takes two `const void*`.
template <class Compare>
void qsort(void* base, std::size_t count, std::size_t size, Compare compare, QsortOf release) {
  const auto start = reinterpret_cast<std::uintptr_t>(base);
  const auto element = [=](std::uintptr_t at) {
    return static_cast<std::byte*>(base) + (at - start);
  };
  internal::Comparisons sorting =
      internal::sort(start, count, size, release, [=](std::uintptr_t left, std::uintptr_t right) {
        std::swap_ranges(element(left), element(left) + size, element(right));
      });
  for (const auto* asked = sorting.next(0); asked != nullptr;) {
    asked = sorting.next(compare(element(asked->left), element(asked->right)));
  }
}

}  // namespace doppel
