// Makes a Schema by walking the types of a routine's arguments, globals and stubs.

#include <algorithm>

#include "emu/support/suggest.hpp"
#include "emu/windows/runtime.hpp"
#include "harness/support/text.hpp"
#include "harness/world/aliases.hpp"
#include "harness/world/schema.hpp"

namespace doppel {

class SchemaBuilder {
 public:
  SchemaBuilder(Schema& schema, const emu::Arena& arena, std::uint32_t depth)
      : depth_(depth),
        schema_(schema),
        routine_(schema.routine),
        arena_(arena),
        free_(arena.objects().begin) {}

  void build(bool uses_rand) {
    add_arguments();
    for (const Routine::Global& global : routine_.globals) add_global(global);
    if (uses_rand) {
      add_global({"rand.seed", emu::rand_seed(arena_), &internal::type_of<std::uint32_t>, nullptr});
    }
    for (const Routine::Call& call : routine_.calls) add_answers(call);
    schema_.noise_index = add_placement("noise", Schema::noise_kinds - 1);
    // Breadth first, so that the limit on objects cuts off the deepest.
    for (; !pointers_.empty(); pointers_.pop_front()) follow(pointers_.front());
    resolve_names();
    for (Object& object : schema_.objects) {
      if (object.type != nullptr) object.mask = padding_mask(*object.type);
    }
    // What follows is not in a recording's fingerprint, and moves nothing that is.
    for (Buffer& buffer : schema_.buffers) reserve_long_region(buffer);
    add_aliases(schema_, distinct_);
  }

 private:
  static constexpr std::uint32_t object_limit = 128;
  static constexpr std::uint32_t guard = 16 * emu::page_size;
  static constexpr std::uint32_t scalar_limit = 200'000;
  static constexpr std::uint32_t longest_listed_array = 256;

  /// A value on its way down to its scalars.
  struct Node {
    std::string name;
    const Type* type;
    const Domain* domain;
    std::uint32_t object = none;
    std::uint32_t offset = 0;  ///< In the object; without one, in Case::bytes.
    bool in_long_array = false;
    std::vector<const Type*> ancestors;
  };
  struct Pointer {
    Node node;
    std::uint32_t scalar;
    internal::TypeGetter pointee;
    Parameter::Passing passing;
  };

  static const Domain* any() {
    static const Domain domain;
    return &domain;
  }

  std::uint32_t reserve(std::uint32_t size) {
    return std::exchange(schema_.size, schema_.size + size);
  }

  const NumberSet* share(const NumberSet& numbers) { return schema_.share(numbers); }

  /// The last rule that names the node, or else `node.domain`.
  const Domain* rule_for(const Node& node, const Type* record = nullptr, std::uint32_t offset = 0) {
    const Domain* domain = node.domain;
    for (const Routine::Rule& rule : routine_.rules) {
      if (rule.record != nullptr ? &rule.record() == record && rule.offset == offset
                                 : matches(rule.pattern, node.name)) {
        domain = &rule.domain;
        used_.insert(&rule);
      }
    }
    return domain;
  }

  void add_arguments() {
    const std::span<const Parameter> parameters = routine_.port.signature.parameters;
    if (routine_.arguments.size() > parameters.size()) {
      fail("args() gives {} names, but the port has {} parameters", routine_.arguments.size(),
           parameters.size());
    }
    schema_.arguments = name_parameters(parameters, routine_.arguments);
    for (std::size_t index = 0; index < parameters.size(); ++index) {
      const std::uint32_t offset = add_passed(schema_.arguments[index], parameters[index]);
      const emu::Shape shape = shape_of(parameters[index]);
      for (std::uint32_t at = shape.size; shape.kind == emu::Shape::Kind::integer && at < 4; ++at) {
        schema_.high_bytes.push_back(offset + at);
      }
      if (parameters[index].passing == Parameter::Passing::span) {
        lengths_.emplace_back(Schema::Length{reserve(4), 4}, schema_.arguments[index]);
      }
    }
  }

  /// Adds an argument or an answer, and returns its offset.
  std::uint32_t add_passed(const std::string& name, const Parameter& parameter) {
    Node node{name, nullptr, any(), none, reserve(4 * shape_of(parameter).words())};
    node.domain = rule_for(node);
    if (parameter.passing == Parameter::Passing::value) {
      node.type = &parameter.type();
      walk(node);
    } else {
      add_pointer(node, parameter.type, parameter.passing);
    }
    return node.offset;
  }

  void add_global(const Routine::Global& global) {
    const Type& type = global.type();
    const AddressRange place{global.address, global.address + type.size};
    for (const Object& other : schema_.objects) {
      if (other.region.overlaps(place)) {
        fail("the globals {} and {} overlap; check their addresses and types", other.name,
             global.name);
      }
    }
    schema_.objects.push_back({global.name, &type, type.size, place, true, global.native});
    Node node{global.name, &type, any(), static_cast<std::uint32_t>(schema_.objects.size() - 1)};
    node.domain = rule_for(node);
    walk(node);
  }

  void add_answers(const Routine::Call& call) {
    const CalleeDeclaration& callee = *call.callee;
    const Address thunk = arena_.callee_thunk(static_cast<std::uint32_t>(schema_.answers.size()));
    const Address code = callee.target.address ? callee.target.address : thunk;
    schema_.objects.push_back({.name = callee.name, .region = {code, code}, .is_fixed = true});
    Schema::Answers answers;
    for (const StubOption& option : call.options) {
      if (option.kind == StubOption::Kind::answers) answers.count = std::max(option.count, 1U);
    }
    const auto add_series = [&](std::string_view what, const Parameter& parameter) {
      std::vector<std::uint32_t> offsets(answers.count);
      for (std::uint32_t index = 0; index < answers.count; ++index) {
        const std::string suffix = answers.count == 1 ? "" : fmt::format("[{}]", index);
        offsets[index] = add_passed(fmt::format("{}.{}{}", callee.name, what, suffix), parameter);
      }
      return offsets;
    };
    if (call.answer == Routine::Call::Answer::stub &&
        callee.signature.result.passing != Parameter::Passing::nothing) {
      answers.results = add_series("result", callee.signature.result);
    }
    for (const StubOption& option : call.options) {
      if (option.argument == nullptr) continue;
      const auto index = static_cast<std::uint32_t>(
          std::ranges::find(callee.arguments, option.argument) - callee.arguments.begin());
      if (index >= callee.signature.parameters.size()) {
        fail("{} has no argument named {}{}", callee.name, option.argument,
             did_you_mean(option.argument, callee.arguments, "; name it in the Callee"));
      }
      if (option.kind == StubOption::Kind::reads) continue;
      const Parameter& parameter = callee.signature.parameters[index];
      if (parameter.type == nullptr || parameter.is_const ||
          (parameter.passing != Parameter::Passing::pointer &&
           parameter.passing != Parameter::Passing::reference)) {
        fail("{} cannot write through {}; make it a T* or a T&", callee.name, option.argument);
      }
      answers.writes.push_back(
          {index, option.kind == StubOption::Kind::updates,
           add_series(option.argument, {Parameter::Passing::value, parameter.type})});
    }
    schema_.answers.push_back(std::move(answers));
  }

  /// Calls `visit` with each member of a struct or an array, with the rule that applies to it.
  template <class Visit>
  void for_each_member(const Node& node, Visit visit) {
    const auto child = [&](const std::string& suffix, const Type& type, std::uint32_t offset) {
      Node member = node;
      member.name += suffix;
      member.type = &type;
      member.offset += offset;
      member.domain = rule_for(member, node.type, offset);
      member.in_long_array |= node.type->fields.empty() && node.type->size / type.size > 8;
      visit(member);
    };
    for (const internal::Field& field : node.type->fields) {
      child(fmt::format(".{}", field.name), field.type(), field.offset);
    }
    if (node.type->kind != Type::Kind::array) return;
    const Type& element = node.type->element();
    for (std::uint32_t index = 0; index < node.type->size / element.size; ++index) {
      child(fmt::format("[{}]", index), element, index * element.size);
    }
  }

  /// Whether any bits will do, and there are too many of them to list.
  bool is_noise(const Node& node) {
    if (node.type->kind == Type::Kind::unknown) return true;
    if (node.type->kind != Type::Kind::array || node.domain != any()) return false;
    Node leaf = node;
    while (leaf.type->kind == Type::Kind::array) {
      leaf.type = &leaf.type->element();
      leaf.name += "[0]";
    }
    const Type::Kind kind = leaf.type->kind;
    return node.type->size / leaf.type->size > longest_listed_array && rule_for(leaf) == any() &&
           (kind == Type::Kind::signed_integer || kind == Type::Kind::unsigned_integer ||
            (kind == Type::Kind::pointer && leaf.type->element == nullptr));
  }

  void walk(const Node& node) {
    const Type& type = *node.type;
    if (node.object != none && is_noise(node)) {
      schema_.objects[node.object].noise.push_back({node.offset, type.size});
    } else if (type.kind == Type::Kind::unknown) {
      const Type bytes{Type::Kind::array, type.size, 1, &internal::type_of<std::uint8_t>};
      Node as_bytes = node;
      as_bytes.type = &bytes;
      walk(as_bytes);
    } else if (type.kind > Type::Kind::pointer) {
      for_each_member(node, [this](const Node& member) { walk(member); });
    } else if (type.kind == Type::Kind::pointer) {
      add_pointer(node, type.element, Parameter::Passing::pointer);
    } else if (!node.domain->length_of.empty()) {
      lengths_.emplace_back(Schema::Length{place(node, type.size), type.size},
                            node.domain->length_of);
    } else if (describes_pointer(*node.domain)) {
      fail("{} is a number, but its domain is one for a pointer; use range() or one_of()",
           node.name);
    } else {
      add_scalar(node, NumberSet(type.kind, type.size, *node.domain, node.name));
    }
  }

  static bool describes_pointer(const Domain& domain) {
    return domain.extent != Domain::Extent::object || domain.may_be_null || domain.depth ||
           !domain.targets.empty();
  }

  /// The offset in Case::bytes for a node.
  std::uint32_t place(const Node& node, std::uint32_t size) {
    if (node.object == none) return node.offset;
    std::vector<Schema::Copy>& copies = schema_.copies;
    // Short padding is copied along, as zeros, to keep the copies few.
    const bool continues = !copies.empty() && copies.back().object == node.object &&
                           copies.back().from + copies.back().size == schema_.size &&
                           node.offset - (copies.back().to + copies.back().size) < 8 &&
                           (schema_.objects[node.object].noise.empty() ||
                            schema_.objects[node.object].noise.back().offset < copies.back().to);
    if (!continues) copies.push_back({schema_.size, 0, node.object, node.offset});
    Schema::Copy& copy = copies.back();
    copy.size = node.offset + size - copy.to;
    schema_.size = copy.from + copy.size;
    return schema_.size - size;
  }

  std::uint32_t add_scalar(const Node& node, const NumberSet& numbers) {
    const auto index = static_cast<std::uint32_t>(schema_.scalars.size());
    if (index == scalar_limit) {
      fail("there are over {} inputs; declare what the routine does not use as unknown<N>", index);
    }
    if (!schema_.scalars_by_name_.emplace(node.name, index).second) {
      fail("two inputs are named {}; rename one with args() or global()", node.name);
    }
    schema_.scalars.push_back({.name = node.name,
                               .numbers = share(numbers),
                               .offset = place(node, numbers.size),
                               .size = numbers.size,
                               .object = node.object,
                               .offset_in_object = node.offset,
                               .in_long_array = node.in_long_array});
    return index;
  }

  std::uint32_t add_placement(const std::string& name, std::uint32_t most) {
    const std::uint32_t index =
        add_scalar({name, nullptr, any(), none, reserve(1)},
                   NumberSet(Type::Kind::unsigned_integer, 1, range(0, most)));
    schema_.scalars[index].role = Scalar::Role::placement;
    return index;
  }

  void add_pointer(const Node& node, internal::TypeGetter pointee, Parameter::Passing passing) {
    const Domain& domain = *node.domain;
    if (pointee == nullptr && domain.extent == Domain::Extent::object && domain.targets.empty()) {
      // Nothing is known of what it points to, so it is only a value.
      Domain addresses = domain;
      const bool not_null = passing == Parameter::Passing::reference || domain.may_be_null == false;
      if (domain.intervals.empty() && not_null) addresses = range(1, 0xFFFFFFFF);
      if (!domain.has_own_object) addresses = one_of(0);
      add_scalar(node, NumberSet(Type::Kind::pointer, 4, addresses, node.name));
      return;
    }
    const std::uint32_t scalar = add_scalar(node, NumberSet(Type::Kind::unsigned_integer, 4));
    schema_.scalars[scalar].role = Scalar::Role::pointer;
    pointers_.push_back({node, scalar, pointee, passing});
  }

  std::uint32_t add_object(const std::string& name, const Type& type, std::uint64_t size) {
    if (size > Schema::buffer_limit || size + 2ULL * guard > arena_.objects().end - free_) {
      fail("{} takes {} bytes; the limit is {} MiB for one input and {} MiB for all", name, size,
           Schema::buffer_limit >> 20, arena_.objects().size() >> 20);
    }
    const auto bytes = static_cast<std::uint32_t>(size);
    const AddressRange region{free_, free_ + emu::round_up(std::max(bytes, 1U), emu::page_size)};
    free_ = region.end + guard;
    schema_.objects.push_back({name, &type, bytes, region});
    return static_cast<std::uint32_t>(schema_.objects.size() - 1);
  }

  void follow(const Pointer& pointer) {
    Domain domain = *pointer.node.domain;
    const Type& type =
        pointer.pointee != nullptr ? pointer.pointee() : internal::type_of<std::uint8_t>();
    const bool has_no_length = domain.extent == Domain::Extent::object;
    if (domain.is_distinct) distinct_.insert(pointer.scalar);
    if (domain.extent == Domain::Extent::object && pointer.passing == Parameter::Passing::span) {
      domain = domain | buffer(0, 64);
    } else if (domain.extent == Domain::Extent::object && type.is_character &&
               pointer.passing == Parameter::Passing::pointer) {
      domain = domain | text(0, 32);
    }
    const auto repeats =
        static_cast<std::uint32_t>(std::ranges::count(pointer.node.ancestors, &type));
    // A tree has too many nodes to be deep, so only the first pointer of its kind in a struct goes
    // on.
    const bool is_list = repeats > 0 && !domain.depth &&
                         std::ranges::count(type.fields, pointer.pointee, pointee_of) == 1;
    // Every node is laid out for every case.
    constexpr std::uint32_t list_bytes = 4096;
    if (is_list) schema_.chain_depth = depth_;
    const bool too_far =
        repeats >
            domain.depth.value_or(is_list ? std::clamp(list_bytes / type.size, Schema::usual_depth,
                                                       std::max(depth_, Schema::usual_depth))
                                          : Schema::usual_depth) ||
        (schema_.objects.size() >= object_limit && !domain.depth);
    std::vector<std::uint32_t> targets;
    if (domain.has_own_object && !too_far) {
      targets.push_back(domain.extent == Domain::Extent::object
                            ? add_pointee(pointer.node, type, domain)
                            : add_buffer(pointer.node.name, type, domain));
      // Past 64 KiB, the largest limit that is at all common.
      constexpr std::uint32_t long_bytes = 66'000;
      if (has_no_length && domain.extent != Domain::Extent::object) {
        schema_.buffers.back().capacity = std::max(
            {domain.longest, long_bytes / type.size, std::min(1100U, (1U << 20) / type.size)});
      }
    } else if (domain.has_own_object && (repeats == 0 || domain.may_be_null == false)) {
      // No more objects, but the pointer needs one: share another of its type.
      std::vector<std::uint32_t> peers;
      for (std::uint32_t index = 0; index < schema_.objects.size(); ++index) {
        if (schema_.objects[index].type == &type) peers.push_back(index);
      }
      if (!peers.empty()) targets.push_back(peers[pointer.scalar % peers.size()]);
    }
    Scalar& scalar = schema_.scalars[pointer.scalar];
    scalar.targets = targets;
    scalar.ends_chain = repeats > 0 || domain.may_be_null == true;
    const bool usually_nullable = pointer.passing == Parameter::Passing::pointer &&
                                  domain.extent == Domain::Extent::object && domain.has_own_object;
    const std::size_t count = targets.size() + domain.targets.size();
    const bool may_be_null = domain.may_be_null.value_or(usually_nullable) || count == 0;
    scalar.numbers =
        share(NumberSet(Type::Kind::unsigned_integer, 4, range(may_be_null ? 0 : 1, count)));
    for (const std::string& name : domain.targets) aliases_.emplace_back(pointer.scalar, name);
  }

  static internal::TypeGetter pointee_of(const internal::Field& field) {
    return field.type().kind == Type::Kind::pointer ? field.type().element : nullptr;
  }

  void reserve_long_region(Buffer& buffer) {
    if (buffer.capacity == buffer.longest) return;
    const std::uint32_t size =
        emu::round_up((buffer.capacity + 1) * buffer.element_size + 16, emu::page_size);
    if (size + 2 * guard > arena_.objects().end - free_) {
      buffer.capacity = buffer.longest;
      return;
    }
    buffer.long_region = {free_, free_ + size};
    free_ = free_ + size + guard;
  }

  std::uint32_t add_pointee(const Node& pointer, const Type& type, const Domain& domain) {
    Node node{pointer.name,
              &type,
              any(),
              add_object(pointer.name, type, type.size),
              0,
              pointer.in_long_array,
              pointer.ancestors};
    node.ancestors.push_back(&type);
    if (type.kind <= Type::Kind::pointer) node.name += "[0]";
    if (!domain.intervals.empty() || !domain.length_of.empty()) {
      Domain& numbers = pointee_domains_.emplace_back();
      numbers.length_of = domain.length_of;
      numbers.intervals = domain.intervals;
      numbers.only_mostly = domain.only_mostly;
      node.domain = &numbers;
    }
    if (type.kind <= Type::Kind::pointer) node.domain = rule_for(node);
    walk(node);
    return node.object;
  }

  std::uint32_t add_buffer(const std::string& name, const Type& element, Domain domain) {
    constexpr std::uint32_t most_slack = 15;
    if (domain.shortest > domain.longest)
      fail("the buffer {} is shorter at most than at least", name);
    Buffer buffer{.element_size = element.size,
                  .shortest = domain.shortest,
                  .longest = domain.longest,
                  .capacity = domain.longest,
                  .is_text = domain.extent == Domain::Extent::text};
    buffer.object = add_object(name, element, (domain.longest + 1ULL) * element.size + most_slack);
    buffer.slack = add_placement(name + ".slack", most_slack / element.alignment);
    if (buffer.is_text && domain.intervals.empty()) {
      const bool is_signed = element.kind == Type::Kind::signed_integer;
      domain = is_signed ? range(1, 127) | range(-128, -1)
                         : range(1, (1U << 8 * std::min(element.size, 2U)) - 1);
    }
    add_leaves({name + "[0]", &element, &domain}, buffer);
    buffer.takes_any_bytes = padding_mask(element).empty() &&
                             std::ranges::all_of(buffer.leaves, [](const Buffer::Leaf& leaf) {
                               return leaf.numbers->takes_any_bits();
                             });
    schema_.objects[buffer.object].buffer = static_cast<std::uint32_t>(schema_.buffers.size());
    schema_.buffers.push_back(buffer);
    return buffer.object;
  }

  void add_leaves(const Node& node, Buffer& buffer) {
    const Type& type = *node.type;
    if (type.kind == Type::Kind::unknown) {
      const NumberSet* byte = share(NumberSet(Type::Kind::unsigned_integer, 1));
      for (std::uint32_t at = 0; at < type.size; ++at)
        buffer.leaves.push_back({node.offset + at, byte});
    } else if (type.kind > Type::Kind::pointer) {
      for_each_member(node, [&](const Node& member) { add_leaves(member, buffer); });
    } else {
      buffer.leaves.push_back(
          {node.offset, share(NumberSet(type.kind, type.size, *node.domain, node.name))});
    }
  }

  void resolve_names() {
    std::vector<std::string> objects;
    objects.reserve(schema_.objects.size());
    for (const Object& object : schema_.objects) objects.push_back(object.name);
    for (const auto& [scalar, name] : aliases_) {
      const std::uint32_t object = schema_.find_object(name);
      if (object == none) {
        fail("{} cannot point to {}: no object, global or callee has that name{}",
             schema_.scalars[scalar].name, name, did_you_mean(name, objects));
      }
      schema_.scalars[scalar].targets.push_back(object);
    }
    for (auto [length, name] : lengths_) {
      const Scalar* pointer = schema_.find_scalar(name);
      length.buffer = pointer == nullptr || pointer->targets.empty()
                          ? none
                          : schema_.objects[pointer->targets[0]].buffer;
      if (length.buffer == none) {
        fail("length_of(\"{0}\") needs a buffer; add .input(\"{0}\", buffer(0, 64)){1}", name,
             pointer == nullptr ? did_you_mean(name, objects) : "");
      }
      if (length.size < 4 && schema_.buffers[length.buffer].longest >> 8 * length.size != 0) {
        fail("the length of {} does not fit in {} bits; shorten the buffer", name, 8 * length.size);
      }
      Buffer& buffer = schema_.buffers[length.buffer];
      if (length.size < 4) buffer.capacity = std::min(buffer.capacity, (1U << 8 * length.size) - 1);
      length.pointer = static_cast<std::uint32_t>(pointer - schema_.scalars.data());
      schema_.lengths.push_back(length);
    }
    for (const Routine::Rule& rule : routine_.rules) {
      if (used_.contains(&rule)) continue;
      if (rule.record == nullptr) {
        fail("no input is named {}{}", rule.pattern,
             did_you_mean(rule.pattern, schema_.names(), "; name the parameters with args()"));
      }
      fail("field() names the field {} of a struct that no input holds; remove it",
           part_at(rule.record(), rule.offset).path.substr(1));
    }
  }

  std::uint32_t depth_;
  std::set<std::uint32_t> distinct_;  ///< Pointers.
  Schema& schema_;
  const Routine& routine_;
  emu::Arena arena_;
  Address free_;
  std::deque<Pointer> pointers_;
  std::deque<Domain> pointee_domains_;
  std::vector<std::pair<std::uint32_t, std::string>> aliases_;
  std::vector<std::pair<Schema::Length, std::string>> lengths_;
  std::set<const Routine::Rule*> used_;
};

Schema::Schema(const Routine& declared, const emu::Arena& arena, bool uses_rand,
               std::uint32_t depth)
    : routine(declared) {
  SchemaBuilder(*this, arena, depth).build(uses_rand);
  plan_normalizing();
}

}  // namespace doppel
