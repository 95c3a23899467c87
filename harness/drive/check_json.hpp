#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/drive/check.hpp"

namespace doppel {

void to_json(nlohmann::json& json, const CoverageCounts& counts);
void from_json(const nlohmann::json& json, CoverageCounts& counts);
void to_json(nlohmann::json& json, const Divergence& divergence);
void from_json(const nlohmann::json& json, Divergence& divergence);
void to_json(nlohmann::json& json, const CheckResult& result);
void from_json(const nlohmann::json& json, CheckResult& result);

/// Indented, with bytes that are not UTF-8 replaced.
std::string json_text(const nlohmann::json& json);

/// What to report when a child process that ran a port died. `how` is ChildResult::text.
Divergence ended_process(const std::string& how);

/// `task` for each routine, in child processes. `done` is called in the routines' order.
void for_each_routine(const std::vector<const Routine*>& routines, std::uint32_t jobs,
                      const std::function<CheckResult(const Routine&)>& task,
                      const std::function<void(const CheckResult&)>& done);

}  // namespace doppel
