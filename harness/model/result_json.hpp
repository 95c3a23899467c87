#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/model/result.hpp"

namespace doppel {

// Declared here and defined once, because the library's main header is slow to compile.
void to_json(nlohmann::json& json, Status status);
void from_json(const nlohmann::json& json, Status& status);
void to_json(nlohmann::json& json, const CoverageCounts& value);
void from_json(const nlohmann::json& json, CoverageCounts& value);
void to_json(nlohmann::json& json, const Divergence& value);
void from_json(const nlohmann::json& json, Divergence& value);
void to_json(nlohmann::json& json, const Result& value);
void from_json(const nlohmann::json& json, Result& value);

/// Indented, with bytes that are not UTF-8 replaced.
std::string json_text(const nlohmann::json& json);

}  // namespace doppel
