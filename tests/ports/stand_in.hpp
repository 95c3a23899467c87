#pragma once

#include <string_view>

/// Whether the port of `routine` and its stand-in both finish, and alike, on one case, given as
/// the text of a saved case or as its "name = value" lines.
bool agrees_with_stand_in(std::string_view routine, std::string_view text);
