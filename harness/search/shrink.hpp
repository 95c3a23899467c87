#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "harness/world/schema.hpp"

namespace doppel {

inline constexpr std::chrono::seconds usual_shrink_time{3};

/// Goes through the ways to make a case simpler, the boldest first.
class Simplifier {
 public:
  explicit Simplifier(const Schema& schema) : schema_(&schema) {}

  /// The next case that is simpler than `values`, adjusted; nothing after the last.
  std::optional<Case> next(const Case& values);
  /// The last case was kept, so the same kind of move is worth trying on it.
  void repeat();

 private:
  enum class Move : std::uint8_t {
    drop_extra,
    reset,
    cut,
    blank,
    lower_scalar,
    lower_element,
    done
  };
  /// What became of one attempt. `exhausted` ends the attempts on an item.
  enum class Result : std::uint8_t { changed, unchanged, exhausted };

  [[nodiscard]] std::size_t item_count() const;
  Result attempt(const Case& values, Case& simpler);
  Result drop_extra(const Case& values, Case& simpler) const;
  Result reset(const Case& values, Case& simpler) const;
  Result cut_or_blank(const Case& values, Case& simpler) const;
  Result lower_element(const Case& values, Case& simpler) const;

  const Schema* schema_;
  Move move_ = Move::drop_extra;
  std::size_t item_ = 0;  ///< A scalar or a buffer.
  std::size_t attempt_ = 0;
};

/// The simplest case that can be reached from `values` through cases that `keeps` accepts, within
/// `limit`. Every case tried is adjusted, and is in the domain if `values` is.
Case shrink(const Schema& schema, Case values, const std::function<bool(const Case&)>& keeps,
            std::chrono::milliseconds limit = usual_shrink_time);

}  // namespace doppel
