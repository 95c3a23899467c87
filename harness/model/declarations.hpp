#pragma once

/// What bindings declare, as plain data.

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "doppel/original.hpp"
#include "doppel/routine.hpp"

namespace doppel {

enum class Provenance : std::uint8_t { binary, recording, listing, stand_in };
std::string_view name_of(Provenance provenance);

struct Original {
  std::string name;
  std::string file;
  std::string sha256;
  std::string names_file;
  Provenance provenance = Provenance::binary;
  std::uint16_t fpu_control = 0x027F;
  std::optional<Address> base;
};

struct CalleeDeclaration {
  std::string name;
  Target target;
  Convention convention;
  std::vector<std::string> arguments;  ///< One for each parameter.
  internal::Signature signature;
};

struct Routine {
  struct Rule {
    std::string pattern;  ///< Empty for a rule on a field.
    internal::TypeGetter record = nullptr;
    std::uint32_t offset = 0;
    Domain domain;
  };
  struct Global {
    std::string name;
    Address address;
    internal::TypeGetter type;
    void* native;
  };
  struct Call {
    enum class Answer : std::uint8_t { stub, model, original };
    const CalleeDeclaration* callee;
    Answer answer;
    std::vector<StubOption> options;
    internal::Function model;
  };
  struct RuntimeCopy {
    Address address;
    std::string name;
  };
  struct Forbidden {
    Target target;
    std::string what;
  };
  struct Exit {
    Address address;
    std::string name;
    std::vector<Output> outputs;
  };
  struct Excuse {
    std::string reason;
    bool (*applies)(const Inputs&);
  };
  struct Unreachable {
    AddressRange code;  ///< Empty for a branch direction.
    Address branch;
    Address destination;
    std::string reason;
  };

  /// The outcome of a `setcc` or its kin counts as a branch to one of two addresses that hold no
  /// code.
  static constexpr Address outcome_of(bool condition_held) {
    return Address{condition_held ? 1U : 0U};
  }
  static constexpr bool is_outcome(Address destination) { return destination <= outcome_of(true); }

  [[nodiscard]] bool ignores(std::string_view what) const {
    return std::ranges::contains(ignored, what);
  }

  std::string name;  ///< "original.routine".
  std::string original;
  std::string declared_at;  ///< File and line.
  std::optional<Target> entry;
  Convention convention;
  internal::Function port;
  std::vector<std::string> arguments;
  std::vector<Rule> rules;
  std::vector<void (*)(Inputs&)> adjusters;
  std::vector<Global> globals;
  std::vector<AddressRange> constants;
  std::vector<std::string> ignored;
  std::vector<Call> calls;
  std::vector<RuntimeCopy> runtime;
  std::vector<Forbidden> forbidden;
  std::vector<Exit> exits;
  std::optional<std::int64_t> budget;
  std::vector<Excuse> excuses;
  std::vector<Unreachable> unreachable;
  std::map<Address, std::set<Address>> jumps;
  std::map<Address, std::string> library_code;  ///< With reasons.
  std::uint32_t coverage_floor = 100;
  std::string floor_reason;
};

/// Names for all of `parameters`: those given, then each struct's name in snake case, or "argN".
std::vector<std::string> name_parameters(std::span<const internal::Parameter> parameters,
                                         std::vector<std::string> given);

}  // namespace doppel
