#include "harness/pairing/names.hpp"

#include <algorithm>
#include <functional>

#include "emu/image/demangle.hpp"
#include "emu/image/known_functions.hpp"
#include "emu/support/format.hpp"
#include "emu/support/words.hpp"

namespace doppel::diff {
namespace {

/// All the names of one address.
struct Named {
  Address address;
  std::vector<emu::Symbol> symbols;
  bool is_code = false;
  bool is_paired = false, is_ambiguous = false;
};

/// Constants, the linker's tables and markers, and a compiler's private copies of a function, such
/// as `tick.part.0`: none stands for anything in the source.
bool is_made_by_tools(const emu::Symbol& symbol) {
  return symbol.name.empty() || symbol.name.contains('.') || symbol.spelling.contains('.') ||
         is_one_of(symbol.spelling,
                   "??_C@* __real@* __xmm@* __imp_* __head_* __fu* __nm_* __IMPORT_DESCRIPTOR* "
                   "__NULL_IMPORT* ___crt_x* ___xc_* ___xi_* ___xl_* ___xd_* ___safe_se* ___guard* "
                   "___RUNTIME_PSEUDO* __rt_psrelocs* ___CTOR_LIST* ___DTOR_LIST* __CTOR_LIST* "
                   "__DTOR_LIST* __data_* __bss_* __IAT_* ___tls_* ___EH_FRAME* etext _etext $* "
                   "GCC_except* "
                   "___security_cookie* ___FRAME_END__ _register_frame_ctor __tls_* ___dyn_tls_* "
                   "___mingw* _mingw_* ___native_* __CRT_* __pei386*") ||
         symbol.spelling.ends_with("_iname") || symbol.spelling.ends_with("_NULL_THUNK_DATA");
}

bool is_compilers_helper(std::string_view name) {
  while (name.starts_with('_')) name.remove_prefix(1);
  return is_one_of(name,
                   "chkstk chkstk_ms alloca alloca_probe* chkesp SEH_prolog* SEH_epilog* "
                   "security_check_cookie RTC_* alldiv alldvrm allmul allrem allshl allshr aulldiv "
                   "aulldvrm aullrem aullshr divdi3 moddi3 udivdi3 umoddi3 divmoddi4 udivmoddi4");
}

std::vector<Named> names_in(Binary& binary, std::map<Address, RuntimeCopy>& runtime) {
  const emu::Image& image = binary.image;
  std::vector<emu::Symbol> symbols = image.symbol_rows;
  for (const auto& [name, address] : image.exports) {
    // A table of exports leaves the underscore off a C name, but not off a decorated one.
    const bool is_decorated = name.contains('@') || name.starts_with("_Z");
    symbols.push_back({address, name,
                       is_decorated
                           ? emu::plain_name(name.starts_with('?') || name.starts_with('@') ||
                                                     name.starts_with('_')
                                                 ? name
                                                 : '_' + name)
                           : name});
  }
  std::map<Address, Named> by_address;
  for (emu::Symbol& symbol : symbols) {
    const Address address = binary.skip_thunks(symbol.address);
    const bool is_code = image.is_code(address);
    if (is_made_by_tools(symbol) && !(is_code && symbol.is_toolchains)) continue;
    if (is_code) {
      const std::optional<emu::Instruction> first = emu::code_at(image, address);
      if (!first ||
          (first->flow == emu::Flow::jump && !first->target &&
           emu::import_reached(image, *first) != nullptr && !image.exports.contains(symbol.name)))
        continue;
      const std::string name = runtime_name(
          symbol.spelling.starts_with('?') || symbol.spelling.starts_with("__Z") ? symbol.spelling
                                                                                 : symbol.name);
      const bool is_helper = symbol.is_toolchains || is_compilers_helper(symbol.name);
      if (!name.empty()) runtime[address].name = name;
      if (is_helper) runtime.try_emplace(address);
      // MinGW's headers put a wrapper named `printf` into each file that calls it.
      if (is_helper || (symbol.is_local && name.contains("printf"))) continue;
    }
    if (symbol.is_toolchains || image.import_at(address) != nullptr) continue;
    Named& named = by_address.try_emplace(address, address).first->second;
    named.is_code = is_code;
    named.symbols.push_back(std::move(symbol));
  }
  std::vector<Named> names;
  names.reserve(by_address.size());
  for (auto& [address, named] : by_address) names.push_back(std::move(named));
  return names;
}

class Matcher {
 public:
  Matcher(Binary& original_binary, Binary& rebuilt_binary)
      : names_{names_in(original_binary, match_.runtime[original]),
               names_in(rebuilt_binary, match_.runtime[rebuilt])} {}

  NameMatch match() && {
    pair_by([](const emu::Symbol& symbol) { return symbol.spelling; });
    pair_by([](const emu::Symbol& symbol) {
      return symbol.source.empty() ? "" : symbol.source + ':' + symbol.spelling;
    });
    pair_by([](const emu::Symbol& symbol) { return symbol.name; });
    for (const Build build : both_builds) {
      for (const Named& named : names_[build]) {
        if (named.is_paired || match_.runtime[build].contains(named.address)) continue;
        match_.unpaired.push_back({build, printable(named.symbols[0].name), named.address,
                                   named.is_code, named.is_ambiguous});
      }
    }
    std::ranges::stable_sort(match_.pairs, {},
                             [](const Counterparts& pair) { return pair.start(original); });
    return std::move(match_);
  }

 private:
  using Holders = std::map<Named*, const emu::Symbol*>;

  void pair_by(const std::function<std::string(const emu::Symbol&)>& key_of) {
    std::map<std::pair<std::string, bool>, Both<Holders>> holders;
    for (const Build build : both_builds) {
      for (Named& named : names_[build]) {
        for (const emu::Symbol& symbol : named.symbols) {
          if (const std::string key = key_of(symbol); !key.empty())
            holders[{key, named.is_code}][build].emplace(&named, &symbol);
        }
      }
    }
    for (const auto& [key, found] : holders) {
      if (found[original].empty() || found[rebuilt].empty()) continue;
      if (found[original].size() == 1 && found[rebuilt].size() == 1) {
        add({*found[original].begin(), *found[rebuilt].begin()});
        continue;
      }
      for (const Holders& each : found) {
        for (const auto& [named, symbol] : each) named->is_ambiguous = true;
      }
    }
  }

  void add(const Both<Holders::value_type>& both) {
    const auto& [left, right] = both;
    const bool are_both_taken = left.first->is_paired && right.first->is_paired;
    const bool is_either_taken = left.first->is_paired || right.first->is_paired;
    // Functions can be folded into one, but a global has one counterpart.
    if (left.first->is_code ? are_both_taken : is_either_taken) return;
    // Overloads have one plain name, and each build may have kept another of them.
    const auto scheme = [](const emu::Symbol& symbol) {
      return symbol.spelling.starts_with('?') ? 1 : symbol.spelling.starts_with("__Z") ? 2 : 0;
    };
    if (scheme(*left.second) == 2 && scheme(*right.second) == 2 &&
        left.second->spelling != right.second->spelling)
      return;
    Counterparts pair{.name = printable(left.second->name), .is_code = left.first->is_code};
    for (const Build build : both_builds) {
      Named& named = *both[build].first;
      named.is_paired = true;
      pair.range[build] = {named.address, named.address};
      pair.spelling[build] = both[build].second->spelling;
      pair.is_local |= std::ranges::any_of(named.symbols, &emu::Symbol::is_local);
    }
    match_.pairs.push_back(std::move(pair));
  }

  NameMatch match_;
  Both<std::vector<Named>> names_;
};

}  // namespace

NameMatch match_names(Binary& original_binary, Binary& rebuilt_binary) {
  return Matcher(original_binary, rebuilt_binary).match();
}

std::string runtime_name(std::string_view name) {
  for (const std::string_view prefix : {"__mingw_", "__ms_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  if (is_one_of(name, "??2@YAPAXI@Z ??_U@YAPAXI@Z _Znwj _Znaj __Znwj __Znaj")) return "new";
  if (is_one_of(name, "??3@YAXPAX* ??_V@YAXPAX* _ZdlPv* _ZdaPv* __ZdlPv* __ZdaPv*")) return "free";
  if (is_one_of(name, "__iob_func __p__iob")) return "__iob_func";
  if (is_one_of(name, "setjmp _setjmp _setjmp3")) return "setjmp";
  if (is_one_of(name, "strdup stricmp strnicmp strupr strlwr itoa hypot"))
    return '_' + std::string(name);
  if (is_one_of(name, "_strcmpi strcasecmp")) return "_stricmp";
  if (name == "strncasecmp") return "_strnicmp";
  if (name == "putc") return "fputc";
  if (name == "getc") return "fgetc";
  if (is_one_of(name, "snprintf vsnprintf vprintf vfprintf vfscanf __acrt_iob_func"))
    return std::string(name);
  // Files of names differ in whether they keep the underscore that the compiler adds.
  for (const std::string_view spelling : {name, name.substr(name.starts_with('_') ? 1 : 0)}) {
    const emu::KnownFunction* known = emu::find_known_function(spelling);
    if (known != nullptr && known->family == emu::KnownFunction::Family::c_runtime)
      return known->name;
  }
  return {};
}

}  // namespace doppel::diff
