#include "harness/drive/call.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "emu/support/format.hpp"
#include "harness/cli/image_options.hpp"
#include "harness/model/result_json.hpp"
#include "harness/support/text.hpp"

namespace doppel::cli {
namespace {

using nlohmann::json;

json as_number(const NumberSet& type, std::uint64_t bits) {
  const long double number = type.number(bits);
  if (type.is_float()) return static_cast<double>(number);
  return number < 0 ? json(static_cast<std::int64_t>(number)) : json(bits);
}

void print_json(const CallRequest& request, const CallReport& report) {
  json all{{"status", name_of(report.ending)},
           {"address", format_as(request.entry)},
           {"changed", json::array()},
           {"notes", report.notes}};
  if (report.ending != CallReport::Ending::returned) {
    all["message"] = "the function " + report.problem;
  } else if (request.result) {
    all["return"] = as_number(*request.result, report.result);
    all["return_bits"] = fmt::format("0x{:X}", report.result);
  } else {
    all["return"] = nullptr;
  }
  if (!report.points_to.empty()) all["points_to"] = report.points_to;
  for (const auto& [address, place, before, after] : report.changes) {
    all["changed"].push_back({{"address", format_as(address)},
                              {"place", place},
                              {"before", to_hex(before)},
                              {"after", to_hex(after)}});
  }
  for (std::size_t index = 0; index < report.buffers.size(); ++index) {
    if (request.arguments[index].type) continue;
    all["buffers"][fmt::format("arg{}", index + 1)] = to_hex(report.buffers[index]);
  }
  fmt::println("{}", json_text(all));
}

void print_text(const CallRequest& request, const CallReport& report) {
  constexpr std::size_t most_changes = 40;
  const auto shown = [](std::span<const std::uint8_t> bytes) {
    constexpr std::size_t most = 32;
    if (bytes.size() <= most) return to_hex(bytes);
    return fmt::format("{}... ({} bytes)", to_hex(bytes.first(most)), bytes.size());
  };
  if (report.ending != CallReport::Ending::returned) {
    fmt::println(stderr, "{}: the function {}", name_of(report.ending), report.problem);
  } else if (const std::optional<NumberSet>& type = request.result) {
    fmt::println(
        "returned {} (0x{:X}){}{}",
        type->is_float() ? type->format(report.result) : as_number(*type, report.result).dump(),
        report.result, report.points_to.empty() ? "" : ", a pointer to ", report.points_to);
  } else {
    fmt::println("returned");
  }
  const std::size_t count = std::min(report.changes.size(), most_changes);
  for (const CallReport::Change& change : std::span(report.changes).first(count)) {
    fmt::println("changed {}: {} -> {}", change.place, shown(change.before), shown(change.after));
  }
  if (count < report.changes.size()) {
    fmt::println("and {} more changes, which --json shows", report.changes.size() - count);
  }
  for (const std::string& note : report.notes) fmt::println("note: {}", note);
}

class Call final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {"call", "Run one function of a PE32 file in the emulator",
            "call GAME.exe 0x403870 --abi cdecl --returns u32 i32:-5 u32:0x10 str:hello"};
  }

  void declare(Options& options) override {
    image_.declare(options);
    options.require("TARGET", &target_, "The function's address or name");
    options.add(
        "ARGS", &arguments_,
        "Numbers (i8: to u64:, f32:, f64:, bool:) and pointers (str:hello, hex:00ff, zeros:64)");
    options.add("--abi", &abi_, "cdecl, stdcall, thiscall, fastcall, or registers such as edx,ecx");
    options.add("--pops", &pops_, "The function removes its stack arguments");
    options.add("--returns", &returns_, "i8 to u64, f32, f64, bool or void");
    options.add("--fpu-control", &fpu_control_, "The x87 control word");
    options.add("--budget", &budget_, "The blocks of code that may run");
    options.add("--json", &json_, "Print JSON");
  }

  int run(const Project&) override {
    CallRequest request = parse_request();
    const emu::Image image = image_.load();
    request.entry = emu::resolve(image, target_);
    const CallReport report = call(image, request);
    (json_ ? print_json : print_text)(request, report);
    if (report.ending == CallReport::Ending::returned) return 0;
    const bool misdeclared = report.ending == CallReport::Ending::wrong_convention;
    return exit_code(misdeclared ? Status::error : Status::inconclusive);
  }

 private:
  [[nodiscard]] CallRequest parse_request() const {
    const std::optional<std::uint64_t> control = number_type("u16")->parse(fpu_control_);
    if (!control)
      fail("--fpu-control takes 16 bits, such as 0x037F, not \"{}\"", printable(fpu_control_));
    CallRequest request{
        .convention = parse_convention(abi_),
        .result = number_type(returns_),
        .fpu_control = static_cast<std::uint16_t>(*control),
        .budget = static_cast<std::int64_t>(std::min<std::uint64_t>(budget_, INT64_MAX))};
    if (!request.result && returns_ != "void") {
      fail("--returns takes i8 to i64, u8 to u64, f32, f64, bool or void, not \"{}\"",
           printable(returns_));
    }
    if (pops_) request.convention = request.convention.pops();
    for (const std::string& text : arguments_)
      request.arguments.push_back(CallArgument::parse(text));
    return request;
  }

  ImageOptions image_;
  std::string target_;
  std::vector<std::string> arguments_;
  std::string abi_ = "cdecl";
  std::string returns_ = "i32";
  std::string fpu_control_ = "0x027F";
  std::uint64_t budget_ = 50'000'000;
  bool pops_ = false;
  bool json_ = false;
};

const Registered<Call> registered_call;

}  // namespace
}  // namespace doppel::cli
