#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace doppel {

/// The candidate that `word` is most likely a slip for, if any is near. Letter case is ignored,
/// and a candidate that contains the word counts as near.
std::optional<std::string> closest(std::string_view word, std::span<const std::string> candidates);

/// "; did you mean X?" to end a message with, or else `otherwise`.
std::string did_you_mean(std::string_view word, std::span<const std::string> candidates,
                         std::string_view otherwise = {});

}  // namespace doppel
