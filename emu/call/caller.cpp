#include "emu/call/caller.hpp"

#include "emu/cpu/stack.hpp"
#include "emu/support/format.hpp"

namespace doppel::emu {

namespace {

const char* explain(const KnownFunction& function, const Inexact& inexact) {
  // There are only so many functions and reasons, so the sentences can be kept for good.
  static std::set<std::string> sentences;
  return sentences
      .insert(fmt::format("called {} {}; narrow the inputs, or declare it as a Callee, with stub() "
                          "or model()",
                          function.name, inexact.reason))
      .first->c_str();
}

}  // namespace

Caller::Caller(Memory& memory, const Arena& arena, const Image& image, Machine::Options options)
    : machine(memory, arena, options),
      memory_(memory),
      arena_(arena),

      import_count_(image.imports.size()),
      linked_version_(linked_runtime_version(image)),
      runner_(machine, memory, arena, options.trace) {
  for (std::uint32_t index = 0; index < import_count_; ++index) {
    const Import& import = image.imports[index];
    if (const RuntimeFunction* function = find_runtime_function(import)) {
      model(arena.import_thunk(index), *function);
      models_.back().version = runtime_version(import.library).value_or(linked_version_);
    } else {
      machine.intercept(arena.import_thunk(index), index, Stop::Kind::unknown_import);
    }
  }
}

void Caller::model(Address address, const RuntimeFunction& function) {
  machine.intercept(address, tag_limit + static_cast<std::uint32_t>(models_.size()));
  models_.push_back({&function, linked_version_});
}

std::set<std::string> Caller::models_used() const {
  std::set<std::string> names;
  for (const Model& model : models_) {
    if (model.used) names.emplace(model.function->known->name);
  }
  return names;
}

void Caller::prepare_result(const CallLayout& layout, std::uint8_t* frame) {
  // Nothing has been put in EAX yet, so it holds this run's garbage.
  std::memset(memory_.at(result_area()), static_cast<std::uint8_t>(machine.get(eax)),
              layout.result.size);
  put(*layout.result_pointer, result_area().value, frame);
}

const Stop& Caller::go_on(const Stop& first) {
  const Stop* stop = &first;
  while (stop->kind == Stop::Kind::intercepted && stop->tag >= tag_limit) {
    Model& model = models_[stop->tag - tag_limit];
    const KnownFunction& known = *model.function->known;
    model.used = true;

    try {
      stop = &machine.run(runner_.run(*model.function, model.version, stop->at));
    } catch (const Inexact& inexact) {
      return stop_ = {.kind = Stop::Kind::unsupported,
                      .at = stop->at,
                      .reason = explain(known, inexact)};
    } catch (const DivideError&) {
      return stop_ = {.kind = Stop::Kind::exception, .tag = Stop::divide_error, .at = stop->at};
    } catch (const BadAccess& access) {
      stop_ = {Stop::Kind::read_fault, 0, stop->at, page_of(access.address)};
      stop = &stop_;
    }
  }
  if (stop->kind == Stop::Kind::read_fault || stop->kind == Stop::Kind::write_fault) {
    // Using what lies beyond the arguments as a pointer shows that there should be more of them.
    if (Stack::came_from_beyond(stop->page, runner_.garbage())) {
      return stop_ = {Stop::Kind::read_fault, 0, stop->at, arena_.beyond_stack().begin};
    }
    const std::uint32_t import = (stop->page - arena_.import_thunk(0)) / page_size;
    if (import < import_count_) return stop_ = {Stop::Kind::unknown_import, import, stop->at};
  }
  return *stop;
}

const Stop& Caller::answer(const CallLayout& layout, const std::uint8_t* result,
                           std::uint32_t garbage) {
  const Address back{get(slot(0))};
  const Address area = layout.result_pointer ? Address{get(*layout.result_pointer)} : Address{};
  // A callee with named registers is known to its callers, which may rely on what it preserves.
  if (layout.kind != Convention::Kind::registers) {
    for (const Register reg : {eax, ecx, edx}) machine.set(reg, garbage);
  }
  std::uint32_t left = layout.result.size;
  for (const Register reg : layout.result_registers) {
    std::uint32_t word = garbage;
    if (left >= 4) {
      std::memcpy(&word, result, 4);
    } else {
      std::memcpy(&word, result, left);
    }
    machine.set(reg, word);
    result += 4;
    left -= 4;
  }
  if (layout.result_pointer) {
    std::memcpy(memory_.for_writing(area, left).data(), result, left);
    machine.set(eax, area.value);
  } else if (layout.returns_in_x87()) {
    float single = 0;
    double wide = 0;
    std::memcpy(left == sizeof single ? static_cast<void*>(&single) : &wide, result, left);
    machine.push_x87(left == sizeof single ? single : wide);
  }
  machine.set(esp, machine.get(esp) + layout.frame_size - layout.left_on_return);
  return run(back);
}

std::string Caller::explain_return(const CallLayout& layout) const {
  const auto stack = static_cast<std::int32_t>(layout.frame_size) - 4;
  const std::int32_t declared = stack - static_cast<std::int32_t>(layout.left_on_return);
  const std::int32_t popped =
      stack + static_cast<std::int32_t>(Address{machine.get(esp)} - arena_.stack().end);
  if (popped != declared && layout.kind == Convention::Kind::fragment) {
    return fmt::format(
        "it returned with ESP {} bytes from the end of the frame; give fragment() "
        "a frame of 0x{:X} bytes",
        popped - declared, popped + 4);
  }
  if (popped < 0) {
    return fmt::format(
        "it returned with {} bytes left on the stack; check the conventions and "
        "parameters of its stubs, and that the address starts a function",
        -popped);
  }
  if (popped != declared) {
    std::string likely =
        fmt::format("it takes {} dwords on the stack, and the port has {}", popped / 4, stack / 4);
    if (popped == 0) likely = "it is likely cdecl";
    if (popped == stack) likely = "it is likely stdcall";
    if (popped > 0 && popped == stack - 4) likely = "it is likely thiscall";
    if (popped > 0 && popped == stack - 8) likely = "it is likely fastcall";
    if (popped == 0 && layout.kind != Convention::Kind::stdcall && stack <= 8) {
      likely += ", unless the port has too many parameters";
    }
    if (popped == stack + 4 && layout.kind == Convention::Kind::thiscall) {
      likely = "it is likely stdcall, or the port lacks a parameter";
    }
    const bool returns_small_struct =
        layout.result.kind == Shape::Kind::aggregate && !layout.result_pointer;
    if (returns_small_struct && popped == declared + 4) {
      likely =
          "it likely returns its struct through a hidden pointer; declare .returns_class() or "
          ".member() on the convention";
    }
    return fmt::format(
        "it popped {} bytes of arguments, and {} with this port's parameters pops "
        "{}; {}",
        popped, name_of(layout.kind), declared, likely);
  }
  for (const Register reg : layout.preserved) {
    if (machine.get(reg) != entered_with_[static_cast<std::size_t>(reg)]) {
      return fmt::format(
          "it changed {0}, which {1} preserves; declare .clobbers({0}) or "
          ".returns({0}) on the convention",
          name_of(reg), name_of(layout.kind));
    }
  }
  if (layout.returns_in_x87() && machine.x87_depth() == 0) {
    return "it left nothing on the x87 stack; make the port return an integer, or declare "
           ".returns(eax) on the convention";
  }
  return fmt::format("it left {} values on the x87 stack; {}", machine.x87_depth(),
                     machine.x87_depth() == 1 ? "make the port return float or double"
                                              : "check the result types of its stubs");
}

}  // namespace doppel::emu
