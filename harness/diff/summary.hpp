#pragma once

#include <nlohmann/json.hpp>

#include "harness/pairing/pairing.hpp"

namespace doppel::diff {

/// "unpaired" and "inferred", for --json.
nlohmann::json json_of(const Pairing& pairing);

/// What has been worked out about one build, as a file of names.
std::string inferred_names_csv(const Pairing& pairing, Build build);

/// `all` is what --json prints, with a "text" for each divergence.
std::string format_summary(const nlohmann::json& all);

}  // namespace doppel::diff
