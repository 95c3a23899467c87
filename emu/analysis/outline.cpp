#include "emu/analysis/outline.hpp"

#include <algorithm>

#include "emu/analysis/scan.hpp"
#include "emu/analysis/usage.hpp"
#include "emu/support/format.hpp"

namespace doppel::emu {
namespace {

/// A cookie check is called between setting the result and returning it, so it keeps EAX.
bool is_compiler_helper(const Image& image, Address function, const Usage& usage) {
  const std::optional<Instruction> first = decode(image.from(function), function);
  const bool checks_cookie = first && first->op == Op::cmp &&
                             first->operands[0].is_register(Register::ecx) &&
                             first->operands[1].is_absolute() && usage.exit &&
                             (*usage.exit)[Register::eax] == Value::of_input(0);
  return checks_cookie || usage.moves_frame() ||
         usage.inputs.contains(static_cast<InputId>(Register::ebp));
}

std::vector<GlobalUse> globals_in(const Image& image, const Scan& code) {
  std::map<Address, GlobalUse> found;
  for (const Fact& fact : code.facts) {
    const bool read = fact.kind == Fact::Kind::read;
    const bool written = fact.kind == Fact::Kind::write;
    if ((!read && !written && fact.kind != Fact::Kind::address) ||
        !image.section_at(fact.target)->writable)
      continue;
    const Instruction& user = code.flow.instructions.at(fact.site);
    const bool real = fact.size != 0 && user.accesses_real();
    GlobalUse& global = found[fact.target];
    global = {fact.target,
              std::max(global.size, fact.size),
              global.read || read,
              global.written || written,
              global.indexed || fact.indexed,
              global.real || real};
  }
  std::vector<GlobalUse> globals;
  for (const auto& [address, global] : found) {
    if (globals.empty() || address - globals.back().address >= globals.back().size) {
      globals.push_back(global);
      continue;
    }
    GlobalUse& whole = globals.back();
    whole = {whole.address,
             std::max(whole.size, address - whole.address + global.size),
             whole.read || global.read,
             whole.written || global.written,
             whole.indexed || global.indexed,
             false};
  }
  return globals;
}

}  // namespace

FunctionOutline outline(const Image& image, Address function) {
  const Scan code = scan(image, function);
  if (code.flow.instructions.empty()) {
    fail("{} holds filler or data, not a function; give a function's first instruction", function);
  }
  UsageAnalysis analysis(image);
  FunctionOutline result{.address = function,
                         .prototype = function_prototype(analysis, function),
                         .globals = globals_in(image, code)};
  std::set<Address> listed{function};
  for (const Fact& fact : code.facts) {
    if (fact.kind == Fact::Kind::unknown) {
      result.prototype.notes.push_back(
          fmt::format("At {}, the target is not known: {}.", fact.site, fact.text));
    } else if (fact.kind == Fact::Kind::import && listed.insert(fact.target).second) {
      const Import* import = image.import_at(fact.target);
      if (!analysis.of(function).imports.contains(fact.target)) {
        result.prototype.notes.push_back(
            fmt::format("{} is loaded but not seen to be called; it may be data.", fact.text));
        continue;
      }
      result.callees.push_back({.address = fact.target,
                                .import = import,
                                .prototype = import_prototype(*import, analysis.of(function))});
    } else if (fact.kind == Fact::Kind::call && fact.target != fact.site + 5 &&
               listed.insert(fact.target).second) {
      result.callees.push_back(
          {.address = fact.target,
           .prototype = function_prototype(analysis, fact.target),
           .compiler_helper = is_compiler_helper(image, fact.target, analysis.of(fact.target))});
    }
  }
  for (const CalleeOutline& callee : result.callees) {
    if (!callee.compiler_helper) continue;
    // The stack cookie is no input.
    for (const Fact& fact : scan(image, callee.address).facts) {
      if (fact.site != callee.address || fact.kind != Fact::Kind::read) continue;
      std::erase_if(result.globals,
                    [&](const GlobalUse& global) { return global.address == fact.target; });
    }
  }
  return result;
}

}  // namespace doppel::emu
