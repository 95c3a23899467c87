#include "emu/image/demangle.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/Demangle/MicrosoftDemangle.h>

#include <cctype>
#include <cstdlib>
#include <memory>
#include <optional>

namespace doppel::emu {
namespace {

/// Visual C++ writes none longer. The demanglers recurse, so a longer one could exhaust the stack.
constexpr std::size_t longest_symbol = 4096;

std::optional<std::string> microsoft_name(std::string_view symbol) {
  llvm::ms_demangle::Demangler demangler;
  const llvm::ms_demangle::SymbolNode* node = demangler.parse(symbol);
  if (demangler.Error || node == nullptr || node->Name == nullptr) return {};
  return node->Name->toString(llvm::ms_demangle::OF_NoTagSpecifier);
}

std::optional<std::string> itanium_name(const std::string& symbol) {
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(symbol.c_str())) return {};
  const std::unique_ptr<char, decltype(&std::free)> name(
      demangler.isFunction() ? demangler.getFunctionName(nullptr, nullptr)
                             : demangler.finishDemangle(nullptr, nullptr),
      std::free);
  return name ? std::optional<std::string>(name.get()) : std::nullopt;
}

/// "tick@4" is "tick". A constant's symbol, such as "_real@40000000", ends in its value instead.
std::string_view without_size(std::string_view symbol) {
  const std::size_t suffix = symbol.find_last_not_of("0123456789");
  const bool sized = suffix != std::string_view::npos && suffix > 0 && symbol[suffix] == '@';
  return sized && !symbol.starts_with("_real@") ? symbol.substr(0, suffix) : symbol;
}

bool is_word_at(std::string_view text, std::size_t at, std::string_view word) {
  const auto in_a_word = [&](std::size_t index) {
    return index < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[index])) != 0 || text[index] == '_');
  };
  return text.substr(at).starts_with(word) && (at == 0 || !in_a_word(at - 1)) &&
         !in_a_word(at + word.size());
}

}  // namespace

std::string plain_name(std::string_view symbol) {
  if (symbol.size() < 2 || symbol.size() > longest_symbol) return std::string(symbol);
  if (symbol[0] == '?') return microsoft_name(symbol).value_or(std::string(symbol));
  if (symbol[0] != '_' && symbol[0] != '@') return std::string(symbol);
  const std::string bare(without_size(symbol.substr(1)));
  // An object file puts one more underscore before GCC's "_Z" than a table of exports does.
  if (bare.starts_with("_Z")) return itanium_name(bare).value_or(bare);
  // But "_Zoom" is a C function, though it would read as an operator.
  const bool is_exported_form = bare.starts_with('Z') && bare.find_first_of("N123456789") == 1;
  return is_exported_form ? itanium_name('_' + bare).value_or(bare) : bare;
}

std::optional<std::uint32_t> declared_result_size(std::string_view symbol) {
  using namespace llvm::ms_demangle;
  if (!symbol.starts_with('?') || symbol.size() > longest_symbol) return {};
  Demangler demangler;
  const SymbolNode* node = demangler.parse(symbol);
  if (demangler.Error || node == nullptr || node->kind() != NodeKind::FunctionSymbol) return {};
  const TypeNode* type = static_cast<const FunctionSymbolNode*>(node)->Signature->ReturnType;
  if (type == nullptr) return 0;  // A constructor or a destructor.
  if (type->kind() == NodeKind::PointerType) return 4;
  if (type->kind() != NodeKind::PrimitiveType) return {};
  using enum PrimitiveKind;
  switch (static_cast<const PrimitiveTypeNode*>(type)->PrimKind) {
    case Void: return 0;
    case Bool:
    case Char:
    case Schar:
    case Uchar: return 1;
    case Short:
    case Ushort:
    case Wchar: return 2;
    case Int64:
    case Uint64:
    case Double: return 8;
    default: return 4;
  }
}

std::string declared_name(std::string_view declaration) {
  if (declaration.find_first_of(" (") == std::string_view::npos) return plain_name(declaration);
  constexpr std::string_view gcc_anonymous = "(anonymous namespace)";
  std::size_t begin = 0;
  std::size_t end = 0;
  // Inside a template's arguments, or quotes as in "`anonymous namespace'", nothing ends the name.
  for (std::int32_t depth = 0; end < declaration.size(); ++end) {
    const char letter = declaration[end];
    if (letter == '<' || letter == '`') ++depth;
    if (letter == '>' || letter == '\'') --depth;
    if (depth > 0) continue;
    if (is_word_at(declaration, end, "operator")) {
      // Skipping one more character keeps the first brackets of "operator()".
      end = declaration.find('(', end + std::string_view("operator").size() + 1);
      break;
    }
    if (declaration.substr(end).starts_with(gcc_anonymous)) {
      end += gcc_anonymous.size() - 1;
    } else if (letter == ' ' || letter == '*' || letter == '&' || (letter == '(' && end == begin)) {
      // That bracket is the first of "void (__cdecl *handler)(int)".
      begin = end + 1;
    } else if (letter == '(' || letter == ')' || letter == '[') {
      break;
    }
  }
  return std::string(declaration.substr(begin, end - begin));
}

}  // namespace doppel::emu
