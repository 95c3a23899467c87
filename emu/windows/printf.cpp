#include <algorithm>
#include <cmath>

#include "emu/support/format.hpp"
#include "emu/windows/characters.hpp"
#include "emu/windows/guest_text.hpp"
#include "emu/windows/models.hpp"
#include "emu/windows/print_real.hpp"

namespace doppel::emu {
namespace {

/// Whose printf it is. `wsprintf` belongs to Windows, and knows much less than the C runtime's.
struct Dialect {
  RealStyle reals;
  bool is_wsprintf = false;
};

/// What stands between a `%` and its conversion.
struct Directive {
  std::string flags;
  std::int32_t width = 0;
  std::optional<std::int32_t> precision;
  std::uint32_t size = 4;  ///< Of an integer, in bytes.
  bool is_long = false;

  [[nodiscard]] bool has(char flag) const { return flags.contains(flag); }
};

class Printer {
 public:
  Printer(const RuntimeCall& call, Address format, Address arguments, Dialect dialect)
      : call_(call), format_(read_text<char>(call, format)), next_(arguments), dialect_(dialect) {}

  std::string print() {
    while (at_ < format_.size()) {
      if (!take("%")) {
        out_ += format_[at_++];
      } else if (take("%")) {
        out_ += '%';
      } else {
        convert(read_directive());
      }
    }
    return std::move(out_);
  }

 private:
  static constexpr Inexact unknown_format{"with a format that has no model"};
  /// The runtime cuts longer precisions short, each version in its own way.
  static constexpr std::int32_t precision_limit = 160;
  static constexpr std::int32_t width_limit = 0x10000;

  bool take(std::string_view text) {
    const bool found = std::string_view(format_).substr(at_).starts_with(text);
    if (found) at_ += text.size();
    return found;
  }

  template <class T>
  T argument() {
    return call_.get<T>(std::exchange(next_, next_ + sizeof(T)));
  }

  std::int32_t read_count() {
    std::int64_t count = 0;
    if (!dialect_.is_wsprintf && take("*")) {
      count = argument<std::int32_t>();
    } else {
      for (; format_[at_] >= '0' && format_[at_] <= '9' && count <= width_limit; ++at_) {
        count = count * 10 + format_[at_] - '0';
      }
    }
    if (std::abs(count) > width_limit) throw Inexact{"with a width or precision over 65536"};
    return static_cast<std::int32_t>(count);
  }

  Directive read_directive() {
    Directive directive;
    const std::string_view flags = dialect_.is_wsprintf ? "-0" : "-+ #0";
    while (flags.contains(format_[at_])) directive.flags += format_[at_++];
    directive.width = read_count();
    if (directive.width < 0) directive.flags += '-';
    if (take(".")) directive.precision = read_count();
    if (directive.precision < 0) directive.precision.reset();
    directive.is_long = format_.compare(at_, 2, "ll") != 0 && take("l");
    if (dialect_.is_wsprintf || directive.is_long) return directive;
    if ((call_.version >= RuntimeVersion::vc4 && take("I64")) ||
        (call_.version >= RuntimeVersion::vc2005 && take("ll"))) {
      directive.size = 8;
    } else if (take("h")) {
      directive.size = 2;
    }
    return directive;
  }

  void convert(const Directive& directive) {
    const char conversion = format_[at_++];
    const auto is_among = [&](std::string_view choices) { return choices.contains(conversion); };
    if (is_among("cs") && !directive.is_long) return put_text(directive, conversion);
    if (directive.precision > precision_limit) throw Inexact{"with a precision over 160"};
    if (is_among("diuxX")) return put_integer(directive, conversion);
    if (dialect_.is_wsprintf) throw unknown_format;
    if (conversion == 'o') return put_integer(directive, conversion);
    if (is_among("feEgG")) return put_real(directive, conversion);
    if (conversion != 'p' || !directive.flags.empty()) throw unknown_format;
    put_integer({.width = directive.width, .precision = 8}, 'X');
  }

  void put_text(const Directive& directive, char conversion) {
    if (dialect_.is_wsprintf &&
        (directive.has('0') || (conversion == 'c' && directive.precision))) {
      throw unknown_format;
    }
    const auto word = argument<std::uint32_t>();
    if (dialect_.is_wsprintf && (conversion == 'c' ? word & 0xFF : word) == 0) {
      throw Inexact{"with a null string or character"};
    }
    if (conversion == 'c') return pad(directive, "", std::string(1, static_cast<char>(word)), true);
    const auto limit = static_cast<std::uint32_t>(directive.precision.value_or(-1));
    pad(directive, "",
        word == 0 ? std::string("(null)").substr(0, limit)
                  : read_text<char>(call_, Address{word}, limit),
        true);
  }

  void put_integer(const Directive& directive, char conversion) {
    if (dialect_.is_wsprintf && (directive.precision || directive.flags.size() > 1)) {
      throw unknown_format;
    }
    const bool is_signed = conversion == 'd' || conversion == 'i';
    const std::uint32_t unused_bits = 64 - 8 * directive.size;
    std::uint64_t number =
        directive.size == 8 ? argument<std::uint64_t>() : argument<std::uint32_t>();
    number <<= unused_bits;
    const bool negative = is_signed && number >> 63 != 0;
    number = (negative ? 0 - number : number) >> unused_bits;

    const char type = is_signed || conversion == 'u' ? 'd' : conversion;
    std::string digits =
        number == 0 ? "" : fmt::format(fmt::runtime(std::string("{:") + type + "}"), number);
    const auto wanted = static_cast<std::size_t>(directive.precision.value_or(1));
    if (digits.size() < wanted) digits.insert(0, wanted - digits.size(), '0');
    std::string prefix = is_signed ? sign(directive, negative) : "";
    if (directive.has('#') && type == 'o' && !digits.starts_with('0')) digits.insert(0, "0");
    if (directive.has('#') && (type == 'x' || type == 'X') && number != 0) prefix = {'0', type};
    pad(directive, prefix, digits, !directive.precision);
  }

  void put_real(const Directive& directive, char conversion) {
    const auto value = argument<double>();
    const auto lower = static_cast<char>(to_lower(static_cast<std::uint8_t>(conversion)));
    std::string text = print_real(value, lower, directive.precision.value_or(6), directive.has('#'),
                                  dialect_.reals);
    if (lower != conversion) {
      for (char& letter : text)
        letter = static_cast<char>(to_upper(static_cast<std::uint8_t>(letter)));
    }
    const bool negative =
        std::signbit(value) && (value != 0 || call_.version >= RuntimeVersion::vc2005);
    pad(directive, sign(directive, negative), text,
        dialect_.reals.is_legacy || std::isfinite(value));
  }

  static std::string sign(const Directive& directive, bool negative) {
    if (negative) return "-";
    if (directive.has('+')) return "+";
    return directive.has(' ') ? " " : "";
  }

  void pad(const Directive& directive, const std::string& prefix, const std::string& body,
           bool allows_zeros) {
    const auto width = static_cast<std::size_t>(std::abs(directive.width));
    const std::size_t missing = width - std::min(width, prefix.size() + body.size());
    if (directive.has('-')) {
      out_ += prefix + body + std::string(missing, ' ');
    } else if (directive.has('0') && allows_zeros) {
      out_ += prefix + std::string(missing, '0') + body;
    } else {
      out_ += std::string(missing, ' ') + prefix + body;
    }
  }

  const RuntimeCall& call_;
  std::string format_;
  std::size_t at_ = 0;
  Address next_;  ///< The next argument.
  Dialect dialect_;
  std::string out_;
};

constexpr std::uint32_t did_not_fit = 0xFFFFFFFF;

/// Stores text as `_snprintf` does: without a terminator, unless there is room for it.
std::uint64_t store_printed(const RuntimeCall& call, Address buffer, std::uint32_t room,
                            const std::string& text) {
  const auto length = static_cast<std::uint32_t>(text.size());
  call.write(buffer, text.c_str(), std::min(length + 1, room));
  return length <= room ? length : did_not_fit;
}

/// The arguments are a buffer, its size if `Counted`, a format, and "..." or a `va_list`.
template <bool Counted, bool TakesList>
std::uint64_t print_to_buffer(const RuntimeCall& call) {
  constexpr std::size_t format = Counted ? 2 : 1;
  const Address arguments = TakesList ? call.pointer(format + 1) : call.rest;
  const std::string text = print_text(call, call.pointer(format), arguments);
  const std::uint32_t room = Counted ? call.words[1] : no_limit;
  // This is how a program asks for the length alone.
  if (room == 0 && !call.pointer(0)) return text.size();
  return store_printed(call, call.pointer(0), room, text);
}

template <bool TakesList>
std::uint64_t print_as_windows(const RuntimeCall& call) {
  const Address arguments = TakesList ? call.pointer(2) : call.rest;
  const std::string text = Printer(call, call.pointer(1), arguments, {.is_wsprintf = true}).print();
  if (text.size() >= 1024) throw Inexact{"for 1024 characters or more, which it cuts short"};
  return store_printed(call, call.pointer(0), no_limit, text);
}

/// The universal runtime's headers turn `sprintf`, `snprintf` and `_snprintf` into calls of this.
std::uint64_t print_with_options(const RuntimeCall& call) {
  constexpr std::uint32_t as_underscore_snprintf = 0x1;
  constexpr std::uint32_t as_standard_snprintf = 0x2;
  constexpr std::uint32_t for_wide_text = 0x4;
  constexpr std::uint32_t standard_rounding = 0x20;
  const std::uint32_t options = call.words[0] & ~(for_wide_text | standard_rounding);
  if ((options != as_underscore_snprintf && options != as_standard_snprintf) ||
      call.words[5] != 0) {
    throw Inexact{"with a locale, or with options that have no model"};
  }
  const Dialect dialect{
      {.is_legacy = false, .rounds_ties_up = (call.words[0] & standard_rounding) == 0}};
  const std::string text = Printer(call, call.pointer(4), call.pointer(6), dialect).print();
  const std::uint32_t room = call.words[3];
  if (room == 0 && !call.pointer(2)) return text.size();
  if (options == as_underscore_snprintf) return store_printed(call, call.pointer(2), room, text);
  if (room != 0) write_text(call, call.pointer(2), text.substr(0, room - 1));
  return text.size();
}

}  // namespace

std::string print_text(const RuntimeCall& call, Address format, Address arguments) {
  const Dialect dialect{{.is_legacy = call.version < RuntimeVersion::universal}};
  return Printer(call, format, arguments, dialect).print();
}

void add_printf_models(Models& models) {
  models.add("sprintf", print_to_buffer<false, false>);
  models.add("vsprintf", print_to_buffer<false, true>);
  models.add("_snprintf", print_to_buffer<true, false>);
  models.add("_vsnprintf", print_to_buffer<true, true>);
  models.add("__stdio_common_vsprintf", print_with_options);
  models.add("wsprintfA", print_as_windows<false>);
  models.add("wvsprintfA", print_as_windows<true>);
}

}  // namespace doppel::emu
