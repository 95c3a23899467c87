#include "harness/draft/draft.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "emu/decode/control_flow.hpp"
#include "emu/image/names.hpp"
#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "emu/windows/runtime.hpp"
#include "harness/draft/identifiers.hpp"
#include "harness/draft/types.hpp"
#include "harness/support/text.hpp"

namespace doppel::draft {
namespace {

using Kind = emu::ParameterUse::Kind;

constexpr std::size_t listing_limit = 150;
constexpr std::uint32_t buffer_length = 64;

std::string literal(std::string_view text) { return quote(as_bytes(text)); }
std::string_view sureness(bool certain) { return certain ? "certain" : "a guess"; }

/// Whether a pointer is to a run of like elements rather than to a struct.
bool is_buffer(const emu::ParameterUse& parameter) {
  return parameter.kind == Kind::pointer && parameter.element != 0 && parameter.element <= 8 &&
         std::max(parameter.read, parameter.written) <= 32 &&
         std::ranges::none_of(parameter.members,
                              [](const auto& entry) { return entry.second.pointee_size != 0; });
}

bool is_real(const emu::ParameterUse& pointer) {
  return !pointer.members.empty() && pointer.members.begin()->second.real;
}

std::string plain_type(const emu::ParameterUse& parameter) {
  if (parameter.kind == Kind::function) return "Address";
  if (parameter.kind == Kind::pointer) return parameter.written != 0 ? "void*" : "const void*";
  return scalar_type(parameter.size, parameter.kind == Kind::real,
                     !parameter.zero_extended || parameter.size == 4);
}

std::string describe(const emu::ParameterUse& parameter) {
  std::string text(parameter.reg ? fmt::format("in {}, ", name_of(*parameter.reg)) : "");
  if (parameter.kind == Kind::unused) return text + "never read";
  text += name_of(parameter.kind);
  if (parameter.read != 0) text += fmt::format(", read up to +0x{:X}", parameter.read);
  if (parameter.written != 0) text += fmt::format(", written up to +0x{:X}", parameter.written);
  if (parameter.element != 0) text += ", and indexed further";
  return fmt::format("{} ({})", text, sureness(parameter.certain));
}

class Writer {
 public:
  Writer(const emu::Image& image, const emu::FunctionOutline& outline, const Naming& naming)
      : image_(image), outline_(outline), prototype_(outline.prototype) {
    const std::string stem = std::filesystem::path(image.name).stem().string();
    draft_.original = Identifiers().take(naming.original.empty() ? stem : naming.original, "game");
    draft_.routine = naming.routine.empty() ? name_for(outline.address, "function")
                                            : identifiers_.take(naming.routine, "function");
    draft_.declaration =
        fmt::format("DOPPEL_ORIGINAL({})\n    .file({})\n", draft_.original, literal(image.name));
    if (!naming.names_file.empty()) {
      draft_.declaration +=
          fmt::format("    .names({})\n", literal(naming.names_file.filename().string()));
    }
    draft_.declaration += fmt::format("    .sha256(\"{}\");\n", image.sha256);
  }

  Draft write() && {
    for (const emu::ParameterUse& parameter : prototype_.parameters) add_parameter(parameter);
    for (const emu::GlobalUse& global : outline_.globals) add_global(global);
    for (const emu::CalleeOutline& callee : outline_.callees) add_callee(callee);
    const std::string result = result_type(prototype_.result);
    std::vector<std::string> quoted;
    std::ranges::transform(arguments_, std::back_inserter(quoted), literal);

    std::string& code = draft_.code = summary();
    code += fmt::format("namespace {}_{} {{\n\nusing namespace doppel;\n\n", draft_.original,
                        draft_.routine);
    for (const std::string& block : {structs_, globals_, callees_}) {
      if (!block.empty()) code += block + (block.ends_with("\n\n") ? "" : "\n");
    }
    code += fmt::format("{} {}({}) {{\n  // TODO: port it.\n{}{}}}\n\n", result, draft_.routine,
                        fmt::join(parameters_, ", "), listing(),
                        result == "void" ? "" : "  return 0;\n");
    code +=
        fmt::format("DOPPEL_ROUTINE({0}, {1})\n    .at({2}, {3})\n    .port({1})", draft_.original,
                    draft_.routine, outline_.address, convention_code(prototype_));
    if (!quoted.empty()) code += fmt::format("\n    .args({})", fmt::join(quoted, ", "));
    for (const std::string& clause : clauses_) code += "\n    ." + clause;
    code += fmt::format(";\n\n}}  // namespace {}_{}\n", draft_.original, draft_.routine);
    return std::move(draft_);
  }

 private:
  std::string name_for(Address address, std::string_view kind) {
    const auto found = image_.names.find(address);
    return identifiers_.take(found == image_.names.end() ? "" : emu::plain_name(found->second),
                             fmt::format("{}_{:x}", kind, address.value));
  }

  [[nodiscard]] std::string summary() const {
    std::string text = fmt::format("// {} of {}, drafted from its code. Check each guess.\n",
                                   image_.describe(outline_.address), printable(image_.name));
    text += fmt::format("//   convention: {} ({})\n//   arguments: {} ({})\n",
                        convention_code(prototype_), sureness(prototype_.convention_certain),
                        arguments_.size(), sureness(prototype_.count_certain));
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      text += fmt::format("//     {}: {}\n", arguments_[i], describe(prototype_.parameters[i]));
    }
    text += fmt::format("//   result: {} ({})\n", name_of(prototype_.result),
                        sureness(prototype_.result_certain));
    text +=
        "// Signedness, the sizes of structs and buffers, and the types of globals are always "
        "guesses.\n";
    for (const std::string& note : prototype_.notes) text += "// " + note + "\n";
    return text + "\n";
  }

  [[nodiscard]] std::string listing() const {
    const emu::ControlFlow flow = follow(image_, outline_.address);
    if (flow.instructions.size() > listing_limit) {
      return fmt::format("  // The original has {} instructions.\n", flow.instructions.size());
    }
    std::string text;
    for (const auto& [address, instruction] : flow.instructions) {
      const emu::Import* import = import_reached(image_, instruction);
      text += fmt::format("  //   {:x}  {}{}\n", address.value, instruction.text,
                          import != nullptr ? " (" + import->label() + ")" : "");
    }
    return text;
  }

  void add_parameter(const emu::ParameterUse& parameter) {
    const bool is_this = arguments_.empty() &&
                         prototype_.convention == emu::Prototype::CallStyle::thiscall &&
                         parameter.kind == Kind::pointer && !is_buffer(parameter);
    const std::string name =
        is_this ? "self" : identifiers_.take("", fmt::format("arg{}", arguments_.size() + 1));
    const std::string_view constant = parameter.written == 0 ? "const " : "";
    const auto input = [&](std::string_view domain) {
      clauses_.push_back(fmt::format("input(\"{}\", {})", name, domain));
    };
    const bool any_integer =
        std::ranges::contains(prototype_.parameters, Kind::integer, &emu::ParameterUse::kind);
    std::string type = plain_type(parameter);

    if (is_buffer(parameter)) {
      std::uint8_t element = parameter.element;
      for (const auto& [offset, member] : parameter.members)
        element = std::min(element, member.size);
      // Bytes that are read with no length to go by end at a terminator.
      const bool text = element == 1 && parameter.read != 0 && !any_integer;
      type = fmt::format("{}{}*", constant,
                         text ? "char" : scalar_type(element, is_real(parameter), element > 1));
      input(text ? fmt::format("text(0, {})", buffer_length)
                 : fmt::format("buffer({0}, {0})", buffer_length));
    } else if (parameter.kind == Kind::pointer) {
      const std::string record = is_this ? "Object" : fmt::format("Arg{}", arguments_.size() + 1);
      structs_ += struct_code(record, parameter) + "\n";
      type = fmt::format("{}{}*", constant, record);
    } else if (parameter.kind == Kind::function) {
      const std::string callee = identifiers_.take(name + "_target", "");
      callees_ += fmt::format(
          "// What {} points to. Its prototype is a guess.\n"
          "const Callee<std::int32_t()> {}{{\"{}\", indirect, cdecl}};\n",
          name, callee, callee);
      input(fmt::format("points_to(\"{}\")", callee));
      clauses_.push_back(fmt::format("stub({})", callee));
    } else if (parameter.kind == Kind::integer && parameter.size == 4 &&
               std::ranges::any_of(std::span(prototype_.parameters).first(arguments_.size()),
                                   is_buffer)) {
      input(fmt::format("mostly(range(0, {}))", buffer_length));  // It may be the length.
    }
    arguments_.push_back(name);
    parameters_.push_back(type + " " + name);
  }

  void add_global(const emu::GlobalUse& global) {
    const std::string name = name_for(global.address, "global");
    if (global.size == 0 || global.indexed) {
      globals_ += fmt::format(
          "// {} is {}, of unknown size. To make it an input, add\n"
          "// .global(\"{}\", {}, variable).\n",
          image_.describe(global.address), global.indexed ? "an array" : "used by address", name,
          global.address);
      return;
    }
    globals_ += fmt::format("{} {};  // {}\n", scalar_type(global.size, global.real), name,
                            !global.written ? "read"
                            : global.read   ? "read and written"
                                            : "written");
    clauses_.push_back(fmt::format("global(\"{0}\", {1}, {0})", name, global.address));
  }

  void add_callee(const emu::CalleeOutline& callee) {
    const emu::Import* import = callee.import;
    const emu::Prototype& prototype = callee.prototype;
    const std::string label = import != nullptr ? import->label() : image_.describe(callee.address);
    if (import != nullptr && emu::find_runtime_function(*import) != nullptr) {
      callees_ += fmt::format("// {} has a built-in model.\n", label);
      return;
    }
    if (callee.compiler_helper || !image_.range().contains(callee.address)) {
      callees_ += fmt::format("// {} {}.\n", label,
                              callee.compiler_helper ? "is the compiler's own, and is left to run"
                                                     : "is outside the image");
      return;
    }
    std::string target = format_as(callee.address);
    if (import != nullptr) {
      target = import->name.empty() ? fmt::format("import_ordinal({}, {})",
                                                  literal(import->library), import->ordinal)
                                    : fmt::format("named({})", literal(import->name));
    }
    const std::string name =
        import != nullptr
            ? identifiers_.take(import->name, fmt::format("ordinal_{}", import->ordinal))
            : name_for(callee.address, "function");
    std::vector<std::string> types;
    std::ranges::transform(prototype.parameters, std::back_inserter(types), plain_type);
    callees_ += fmt::format("// {}: the convention is {}, the arguments {}, the result {}.\n",
                            label, sureness(prototype.convention_certain),
                            sureness(prototype.count_certain), sureness(prototype.result_certain));
    for (const std::string& note : prototype.notes) callees_ += "// " + note + "\n";
    callees_ +=
        fmt::format("const Callee<{}({})> {}{{\"{}\", {}, {}}};\n", result_type(prototype.result),
                    fmt::join(types, ", "), name, name, target, convention_code(prototype));
    clauses_.push_back(fmt::format("stub({})", name));
  }

  const emu::Image& image_;
  const emu::FunctionOutline& outline_;
  const emu::Prototype& prototype_;
  Identifiers identifiers_;
  Draft draft_;
  std::vector<std::string> arguments_;
  std::vector<std::string> parameters_;
  std::vector<std::string> clauses_;
  std::string structs_;
  std::string globals_;
  std::string callees_;
};

}  // namespace

Draft draft_of(const emu::Image& image, const emu::FunctionOutline& outline, const Naming& naming) {
  return Writer(image, outline, naming).write();
}

}  // namespace doppel::draft
