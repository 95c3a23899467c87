#include "harness/drive/check_json.hpp"

#include <nlohmann/json.hpp>

#include "emu/support/format.hpp"
#include "harness/support/children.hpp"

namespace doppel {

using nlohmann::json;

void to_json(json& json, const CoverageCounts& counts) {
  json["instructions"] = counts.instructions;
  json["instructions_covered"] = counts.instructions_covered;
  json["directions"] = counts.directions;
  json["directions_covered"] = counts.directions_covered;
  json["unreachable"] = counts.unreachable;
}

void from_json(const json& json, CoverageCounts& counts) {
  json.at("instructions").get_to(counts.instructions);
  json.at("instructions_covered").get_to(counts.instructions_covered);
  json.at("directions").get_to(counts.directions);
  json.at("directions_covered").get_to(counts.directions_covered);
  json.at("unreachable").get_to(counts.unreachable);
}

void to_json(json& json, const Divergence& divergence) {
  json["inputs"] = divergence.inputs;
  json["name"] = divergence.name;
  json["original"] = divergence.original;
  json["port"] = divergence.port;
  json["instruction"] = divergence.instruction;
  json["port_line"] = divergence.port_line;
  json["file"] = divergence.file;
  json["replay"] = divergence.replay;
}

void from_json(const json& json, Divergence& divergence) {
  json.at("inputs").get_to(divergence.inputs);
  json.at("name").get_to(divergence.name);
  json.at("original").get_to(divergence.original);
  json.at("port").get_to(divergence.port);
  json.at("instruction").get_to(divergence.instruction);
  json.at("port_line").get_to(divergence.port_line);
  json.at("file").get_to(divergence.file);
  json.at("replay").get_to(divergence.replay);
}

void to_json(json& json, const CheckResult& result) {
  json["name"] = result.name;
  json["provenance"] = result.provenance;
  json["verdict"] = name_of(result.status);
  json["cases"] = result.cases;
  json["out_of_domain"] = result.out_of_domain;
  json["inconclusive"] = result.inconclusive;
  json["excused"] = result.excused;
  json["coverage"] = result.coverage;
  json["message"] = result.message;
  json["notes"] = result.notes;
  json["seconds"] = result.seconds;
  if (result.divergence) json["divergence"] = *result.divergence;
}

void from_json(const json& json, CheckResult& result) {
  json.at("name").get_to(result.name);
  json.at("provenance").get_to(result.provenance);
  result.status = Status::error;
  for (const Status status : {Status::pass, Status::diverge, Status::inconclusive}) {
    if (json.at("verdict").get<std::string>() == name_of(status)) result.status = status;
  }
  json.at("cases").get_to(result.cases);
  json.at("out_of_domain").get_to(result.out_of_domain);
  json.at("inconclusive").get_to(result.inconclusive);
  json.at("excused").get_to(result.excused);
  json.at("coverage").get_to(result.coverage);
  json.at("message").get_to(result.message);
  json.at("notes").get_to(result.notes);
  json.at("seconds").get_to(result.seconds);
  if (json.contains("divergence")) result.divergence = json.at("divergence").get<Divergence>();
}

std::string json_text(const json& json) {
  return json.dump(2, ' ', false, json::error_handler_t::replace);
}

Divergence ended_process(const std::string& how) {
  return {
      .name = "port", .original = "finished", .port = "the port ended its process, which " + how};
}

void for_each_routine(const std::vector<const Routine*>& routines, std::uint32_t jobs,
                      const std::function<CheckResult(const Routine&)>& task,
                      const std::function<void(const CheckResult&)>& done) {
  const auto work = [&](std::size_t index) { return json_text(task(*routines[index])); };
  run_in_children(routines.size(), jobs, work, [&](std::size_t index, const ChildResult& child) {
    CheckResult result{.name = routines[index]->name};
    switch (child.ending) {
      case ChildResult::Ending::returned: json::parse(child.text).get_to(result); break;
      case ChildResult::Ending::threw: result.message = child.text; break;
      case ChildResult::Ending::died:
        result.status = Status::diverge;
        result.divergence = ended_process(child.text);
        break;
    }
    done(result);
  });
}

}  // namespace doppel
