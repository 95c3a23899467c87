#include "emu/support/suggest.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "emu/support/words.hpp"

namespace doppel {
namespace {

/// Counts letters added, dropped, changed, or swapped with their neighbour.
std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= left.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= right.size(); ++j) {
      const std::size_t change = left[i - 1] == right[j - 1] ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
      if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> closest(std::string_view word, std::span<const std::string> candidates) {
  const std::string wanted = lower_case(word);
  const std::size_t near = std::clamp<std::size_t>(word.size() / 3, 1, 4);
  std::optional<std::string> best;
  std::size_t best_cost = SIZE_MAX;
  for (const std::string& candidate : candidates) {
    const std::string text = lower_case(candidate);
    const std::size_t gap = std::max(text.size(), word.size()) - std::min(text.size(), word.size());
    std::size_t cost = gap <= near ? edit_distance(wanted, text) : SIZE_MAX;
    if (cost > near) cost = word.size() >= 3 && text.contains(wanted) ? gap : SIZE_MAX;
    if (cost < best_cost) {
      best = candidate;
      best_cost = cost;
    }
  }
  return best;
}

std::string did_you_mean(std::string_view word, std::span<const std::string> candidates,
                         std::string_view otherwise) {
  const std::optional<std::string> nearest = closest(word, candidates);
  return nearest ? "; did you mean " + *nearest + "?" : std::string(otherwise);
}

}  // namespace doppel
