#include "harness/model/result_json.hpp"

#include <nlohmann/json.hpp>

namespace doppel {
using nlohmann::json;
namespace fields {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CoverageCounts, instructions, instructions_covered, directions,
                                   directions_covered, unreachable)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Divergence, inputs, name, original, port, instruction, port_line,
                                   file, replay)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Result, name, provenance, cases, diverged, out_of_domain,
                                   inconclusive, excused, out_of_domain_reason, coverage, message,
                                   left_out, notes, seconds)

}  // namespace fields

void to_json(json& json, Status status) { json = name_of(status); }

void from_json(const json& json, Status& status) {
  status = Status::error;
  for (const Status each :
       {Status::diverge, Status::inconclusive, Status::no_divergence, Status::pass}) {
    if (json.get<std::string>() == name_of(each)) status = each;
  }
}

void to_json(json& json, const CoverageCounts& value) { fields::to_json(json, value); }
void from_json(const json& json, CoverageCounts& value) { fields::from_json(json, value); }
void to_json(json& json, const Divergence& value) { fields::to_json(json, value); }
void from_json(const json& json, Divergence& value) { fields::from_json(json, value); }

void to_json(json& json, const Result& value) {
  fields::to_json(json, value);
  json["verdict"] = value.status;
  if (value.divergence) json["divergence"] = *value.divergence;
}

void from_json(const json& json, Result& value) {
  fields::from_json(json, value);
  json.at("verdict").get_to(value.status);
  if (json.contains("divergence")) value.divergence = json.at("divergence").get<Divergence>();
}

std::string json_text(const json& json) {
  return json.dump(2, ' ', false, json::error_handler_t::replace);
}

}  // namespace doppel
