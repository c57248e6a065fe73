// The kernel's parameters, and the nest of positions, bounds checks and grid-stride loops around its body.
#include <algorithm>
#include <utility>

#include "tests/fuzz/grammar/grammar.h"

namespace autotune::fuzz {
namespace {

using Blocks = RandomKernel::Blocks;

constexpr const char* kPositions[] = {"col", "row", "layer"};

Text letter(int axis) { return {"xyz"[axis]}; }

}  // namespace

void Grammar::choose_types() {
  main_type_ = {"float", {4, true}};
  main_type_ = random_.percent(50)
                   ? any_type()
                   : random_.pick<Type>({main_type_, main_type_, {"unsigned", {4, false}}, {"double", {8, true}}});
  is_template_ = random_.percent(25);
  if (is_template_) {
    const Type other = random_.percent(50) ? rival_of(main_type_) : main_type_;
    instance_types_[0] = main_type_.name;
    instance_types_[1] = other.name;
    main_type_ = {"T", main_type_.contents, kInstanceKnob, other.contents};
  } else if (random_.percent(40)) {
    main_type_ = configured_type("element", main_type_, rival_of(main_type_));
  } else if (is_odd()) {
    main_type_.name = define("number_t", "typedef " + main_type_.name + " $0;");
  }
  index_type_ = any({"int", "int", "int", "unsigned", "size_t"});
  if (!random_.percent(20)) return;
  const Text other = index_type_ == "int" ? any({"unsigned", "size_t", "long long"}) : any({"int", "long long"});
  index_type_ = configured_type("index", {index_type_}, {other}).name;
}

Dim3 Grammar::any_block() {
  if (shuffles_) return kernel_.axes == 1 ? Dim3{64} : random_.pick<Dim3>({{32, 2}, {16, 4}});
  if (kernel_.axes == 1) return random_.pick<Dim3>({{8}, {12}, {16}, {32}, {32}, {64}});
  if (kernel_.axes == 2) return random_.pick<Dim3>({{4, 4}, {4, 4}, {8, 4}, {4, 8}, {8, 8}, {16, 2}, {6, 3}});
  return random_.pick<Dim3>({{4, 2, 2}, {2, 4, 4}, {4, 1, 2}});
}

void Grammar::choose_style(std::uint64_t number) {
  oddness_ = random_.pick({2, 6, 12, 20, 35});
  const std::vector<Production> themes{
      kLoop,    kExchange, kLocalArray, kSweep,      kTileLoop, kVector,   kLoop,   kTangle, kRun,
      kScratch, kAtomic,   kExchange,   kLocalArray, kLoop,     kTileLoop, kPause,  kSweep,  kArithmetic,
      kPool,    kLoop,     kScratch,    kAtomic,     kStore,    kSweep,    kTangle, kGather, kOperands,
      kPause,   kGather,   kCollective, kTileLoop,   kSums,     kAtomic,   kSums,   kSums};
  theme_ = themes[number % themes.size()];
  shuffles_ = theme_ == kCollective || random_.percent(theme_ == kSums ? 60 : 3);
  cooperates_ = theme_ == kExchange || theme_ == kTileLoop || theme_ == kPool || theme_ == kScratch ||
                theme_ == kPause || (!shuffles_ && random_.percent(theme_ == kSums ? 25 : 5));
  weights_.resize(kProductions);
  for (int& weight : weights_) weight = random_.pick({0, 0, 1, 3});
  weights_[kValue] += 1;
  weights_[kUpdate] += 1;
  weights_[kSweep] = 0;
  weights_[kExchange] *= cooperates_;
  weights_[kCollective] = shuffles_ ? 6 : weights_[kCollective] * cooperates_;
  if (theme_ == kPause && random_.percent(80)) {
    for (const Production shares : {kExchange, kTileLoop, kPool, kAtomic, kCollective}) weights_[shares] = 0;
  }
  // The rewrites of loops refuse most that have much else in them.
  statements_left_ =
      theme_ == kLoop || theme_ == kRun || theme_ == kAtomic || theme_ == kPause || theme_ == kGather || theme_ == kSums
          ? random_.pick({0, 0, 1, 2, 5})
          : random_.pick({1, 3, 5, 8});
  kernel_.ends_in_loop = theme_ == kSweep;
  if (kernel_.ends_in_loop) statements_left_ = random_.pick({0, 0, 1, 2});

  choose_types();
  variety_ = random_.pick({4, 8, 14});

  kernel_.axes = theme_ == kPause && random_.percent(80) ? 1 : random_.pick({1, 1, 1, 2, 2, 2, 2, shuffles_ ? 2 : 3});
  kernel_.block_per_row = kernel_.axes == 1 && random_.percent(12);
  kernel_.strides = kernel_.block_per_row || random_.percent(theme_ == kLoop ? 50 : theme_ == kPool ? 5 : 25);
  usual_block_ = any_block();
  if (const Dim3 other = any_block(); other != usual_block_ && random_.percent(cooperates_ ? 40 : 10))
    configure_block(other);
  if (shuffles_ || random_.percent(cooperates_ ? 55 : 8)) kernel_.blocks = Blocks::kUsual;
  kernel_.usual_radius = random_.between(0, kLargestRadius);
  kernel_.usual_length = random_.between(3, kLongestFixedLoop);
}

// Gives the pointer as the kernel spells it.
Text Grammar::add_pointer(Scope& scope, const Text& name, const Text& pointee, const Type& numbers,
                          const Buffer& buffer, bool is_span) {
  const Text argument = fill("($0*)pointers[$1]", {pointee, number(static_cast<int>(buffers_.size()))});
  buffers_.emplace_back(numbers, buffer);
  if (is_span) {
    const Text type = define("Span", "template <class E>\nstruct $0 { E* data; int size; };") + "<" + pointee + ">";
    parameters_.push_back(scope.parameters[name] = type + " " + name);
    arguments_.push_back(type + "{" + argument + ", 1}");
    return name + ".data";
  }
  scope.parameters[name] = pointee + "* " + name;
  parameters_.push_back(pointee + (buffer.family == 0 && random_.percent(70) ? "* __restrict__ " : "* ") + name);
  arguments_.push_back(argument);
  return name;
}

void Grammar::add_parameters(Scope& scope) {
  const int share_apart = random_.pick({0, 0, 30, 100});
  const bool has_spans = random_.percent(theme_ == kPause ? 5 : 20);
  const auto add = [&](const Text& name, const Type& type, bool is_const, bool is_span) {
    return add_pointer(scope, name, (is_const ? "const " : "") + type.name, type,
                       {.family = random_.percent(share_apart) ? 0 : 2}, is_span);
  };
  for (int index = 0, count = random_.between(1, 2); index < count; ++index) {
    const Type type = index == 0 ? main_type_ : any_type();
    outputs_.push_back({add("out" + number(index), type, false, has_spans), type});
  }
  // Many productions name in0 themselves, so it is always a plain pointer.
  for (int index = 0, count = random_.between(has_spans ? 2 : 1, 3); index < count; ++index) {
    const Type type = index == 0 ? main_type_ : any_type();
    const Text name = add("in" + number(index), type, random_.percent(85), has_spans && index > 0);
    scope.memory.push_back({name + "[$0]", type, {{}}, false, true});
  }
  add("per_thread", main_type_, false, false);
  add_pointer(scope, "keys", "const int", {"int", {4, false, 7}}, {});
  add_pointer(scope, "counts", "unsigned", {"unsigned", {4, false}}, {});
  atomic_ = any({"atomicAdd", "atomicAdd", "atomicMax", "atomicXor"});
  has_float_atomics_ = theme_ == kAtomic && random_.percent(40);
  if (has_float_atomics_) add_pointer(scope, "totals", "float", {"float", {4, true, 7}}, {});

  if (theme_ == kVector || (weights_[kVector] > 0 && random_.percent(30))) {
    vector_member_ = random_.pick<Type>({{"float", {4, true}}, {"float", {4, true}}, {"unsigned", {4, false}}});
    vector_lanes_ = random_.pick({2, 4});
    vector_type_ = (vector_member_.is_real() ? "float" : "uint") + number(vector_lanes_);
    const bool is_struct = random_.percent(35);
    const Text members = vector_lanes_ == 2 ? " x, y; };" : " x, y, z, w; };";
    if (is_struct && random_.percent(60)) {
      vector_member_ = main_type_;
      vector_type_ = define("Record", "template <class E>\nstruct $0 { E" + members) + "<" + main_type_.name + ">";
    } else if (is_struct) {
      vector_type_ = define("Record", "struct $0 { " + vector_member_.name + members);
    }
    const Buffer buffer{.alignment = is_struct ? 1 : vector_lanes_, .element = vector_lanes_, .family = 1};
    add_pointer(scope, "vectors_in", "const " + vector_type_, vector_member_, buffer);
    add_pointer(scope, "vectors_out", vector_type_, vector_member_, buffer);
    kernel_.vectors = {"vectors_in", "vectors_out"};
  }

  const std::vector<Text> names{"n", "m", "layers", "d", "radius", "ld", "pitch", "total"};
  const Text type = index_type_.starts_with("index") && random_.percent(60)
                        ? index_type_
                        : usually("int", {"unsigned", "size_t", "const int"});
  const bool in_struct = random_.percent(10);
  std::vector<Text> values;
  for (int index = 0; index < kMostIntegers; ++index) {
    integers_[index] = (in_struct ? "sizes." : "") + names[index];
    values.push_back("integers[" + number(index) + "]");
    if (in_struct) continue;
    parameters_.push_back(scope.parameters[names[index]] = type + " " + names[index]);
    arguments_.push_back(values.back());
  }
  if (in_struct) {
    define("Sizes", "struct $0 { int " + joined(names, ", ") + "; };");
    parameters_.push_back(scope.parameters["sizes"] = "Sizes sizes");
    arguments_.push_back("Sizes{" + joined(values, ", ") + "}");
  }
  parameters_.push_back(scope.parameters["alpha"] = "float alpha");
  arguments_.emplace_back("0.75f");
  kernel_.small_integers = {integers_[kRadius], integers_[kLength]};
}

// Names for the thread's place in its block.
Text Grammar::prologue(Scope& scope) {
  Text text;
  const bool has_names = random_.percent(40);
  const bool has_constants = kernel_.blocks == Blocks::kUsual && random_.percent(70);
  for (int axis = 0; axis < 3; ++axis) {
    thread_[axis] = "threadIdx." + letter(axis);
    block_size_[axis] = has_constants ? block_extent(axis).text : "blockDim." + letter(axis);
    if (!has_names || axis >= kernel_.axes) continue;
    const Text name = "t" + letter(axis);
    scope.parameters[name] = any({"int ", "const int ", "unsigned "}) + name;
    text += scope.parameters[name] + " = " + std::exchange(thread_[axis], name) + ";\n";
  }
  const std::vector<Text> parts{thread_[0], thread_[1], thread_[2], block_size_[0], block_size_[1], block_size_[2]};
  thread_number_ =
      fill(std::vector<Text>{"$0", "($1 * $3 + $0)", "(($2 * $4 + $1) * $3 + $0)"}[kernel_.axes - 1], parts);
  thread_count_ = fill(std::vector<Text>{"$3", "($3 * $4)", "($3 * $4 * $5)"}[kernel_.axes - 1], parts);
  if (is_odd()) text += fill("in0 += $0;\n", {any({"1", "blockIdx.x", "threadIdx.x", "blockIdx.y * 4"})});

  if (is_odd() && !scope.is_converged && scope.parameters.contains("d") && !scope.parameters["d"].starts_with("const"))
    text += any({"d /= 2;\n", "if (threadIdx.x == 1) d = 2;\n", "if (blockIdx.x == 1) d = 2;\n"});

  // State that outlives the nest, so that the code after a bounds check or a grid-stride loop matters.
  if (random_.percent(theme_ == kSweep ? 5 : 30)) {
    const Text own = fill("((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * $0 + $1",
                          {thread_count_, thread_number_});
    scope.memory.insert(scope.memory.begin(), {"per_thread[" + own + "]", main_type_, {}, true});
  }
  return text;
}

Text Grammar::position(int axis) {
  const Text form = usually("blockIdx.$0 * $1 + $2",
                            {"$2 + $1 * blockIdx.$0", "(size_t)blockIdx.$0 * $1 + $2", "GLOBAL_$0", "global_$0()",
                             "$2 * gridDim.$0 + blockIdx.$0", "(gridDim.$0 - 1 - blockIdx.$0) * $1 + $2"});
  const Text text = fill(form, {letter(axis), block_size_[axis], thread_[axis]});
  const Text plain = fill("blockIdx.$0 * blockDim.$0 + threadIdx.$0", {letter(axis)});
  if (text.starts_with("GLOBAL")) define(text, "#define $0 (" + plain + ")");
  if (text.starts_with("global")) define(text, "__device__ int $0 { return " + plain + "; }");
  return text;
}

// The rest of the nest, under checks of some bounds.
Text Grammar::guarded(const Scope& scope, const std::vector<int>& axes, const std::vector<Text>& bounds) {
  const bool stays_converged = cooperates_ || shuffles_;
  // These read what every other thread gives, so none may have left.
  const bool needs_all = shuffles_ || theme_ == kPool;
  if (bounds.empty() || needs_all || random_.percent(stays_converged ? 85 : 8)) return nest(scope, axes);
  std::vector<Text> tests = bounds;
  if (!stays_converged && is_odd()) tests.push_back(condition(scope, 0));
  const Text test = joined(tests, " && ");
  if (stays_converged || random_.percent(40)) {
    std::vector<Text> opposites;
    for (Text each : tests) {
      const std::size_t sign = each.find(" < ");
      opposites.push_back(sign == Text::npos || each.find('?') != Text::npos || std::ranges::count(bounds, each) == 0
                              ? "!(" + each + ")"
                              : each.replace(sign, 3, " >= "));
    }
    const Text leave = scope.may_continue && !stays_converged && random_.percent(50) ? "continue" : "return";
    return fill("if ($0) $1;\n$2",
                {is_odd() ? "!(" + test + ")" : joined(opposites, " || "), leave, nest(scope, axes)});
  }
  if (is_odd()) {
    const Text name = fresh("inside");
    return fill("const bool $0 = $1;\nif ($0) {\n$2}\n", {name, test, nest(scope, axes)});
  }
  if (is_odd()) return fill("if ($0) {\n$1} else {\n$2}\n", {test, nest(scope, axes), block(scope, 1)});
  return fill("if ($0) {\n$1}\n", {test, nest(scope, axes)});
}

// Gives a position to each of `axes`, and then writes the body.
Text Grammar::nest(Scope scope, std::vector<int> axes) {
  if (axes.empty()) return body(scope);
  const Scope outer = scope;
  const bool has_sink = std::ranges::any_of(scope.memory, &Place::is_writable);
  Text text = has_sink && random_.percent(60) ? declare_value(scope) : "";
  if (has_sink && is_odd()) text += statements(scope, 1);
  const Scope declared = scope;

  std::vector<Text> bounds;
  Text header;
  Text start;
  Text step;
  do {
    const int axis = axes.back();
    axes.pop_back();
    const Text name = kPositions[axis];
    const Text type = index_type();
    const bool by_block = kernel_.block_per_row && axis == 1;
    const bool by_thread = kernel_.block_per_row && axis == 0;
    const std::vector<Text> parts{type,
                                  name,
                                  by_block    ? "blockIdx.x"
                                  : by_thread ? thread_[0]
                                              : position(axis),
                                  integers_[axis],
                                  by_block    ? "gridDim.x"
                                  : by_thread ? block_size_[0]
                                              : fill("gridDim.$0 * $1", {letter(axis), block_size_[axis]}),
                                  loop_mark(name),
                                  block_size_[axis],
                                  letter(axis),
                                  thread_[axis]};
    scope.positions.push_back({name});
    scope.parameters[name] = type + " " + name;
    scope.bounds.push_back(fill("$1 < $3", parts));
    if (!by_thread && !(kernel_.strides && random_.percent(70))) {
      text += fill(usually(varies() ? "auto $1 = $2;\n" : any({"$0 $1 = $2;\n", "const $0 $1 = $2;\n"}),
                           {"const int2 $1_pair = make_int2(1, $2);\n$0 $1 = $1_pair.y;\n", "$0 $1;\n$1 = $2;\n"}),
                   parts);
      bounds.push_back(scope.bounds.back());
    } else if (scope.is_converged && !by_block) {
      header = fill(by_thread ? "for ($0 $1_base = 0; $1_base < $3; $1_base += $4)"
                              : "for ($0 $1_base = blockIdx.$7 * $6; $1_base < $3; $1_base += $4)",
                    parts);
      start = fill("const $0 $1 = $1_base + $8;\n", parts);
    } else if (is_odd()) {
      text += fill("$0 $1 = $2;\n", parts);
      header = fill("$5while ($1 < $3)", parts);
      step = fill("$1 += $4;\n", parts);
    } else {
      header = fill("$5for ($0 $1 = $2; $1 < $3; $1 += $4)", parts);
    }
  } while (header.empty() && !axes.empty() && random_.percent(80));

  if (header.empty()) {
    const Text rest = guarded(scope, axes, bounds);
    return text + rest + fold(declared, outer);
  }
  scope.repeats *= 2;
  scope.loop_has_barriers = scope.is_converged;
  scope.may_break = true;
  scope.may_continue = step.empty();
  const Text inside = guarded(scope, axes, bounds);
  return fill("$0$1 {\n$2$3$4}\n$5", {text, header, start, inside, step, fold(declared, outer)});
}

Text Grammar::body(Scope scope) {
  Text text;
  const int extents = kernel_.block_per_row ? 2 : kernel_.axes;
  scope.point = fill(extents == 1   ? "col"
                     : extents == 2 ? any({"(row * $0 + col)", "(row * $0 + col)", "(col * $0 + row)"})
                                    : any({"((layer * $0 + row) * $0 + col)", "((col * $0 + row) * $0 + layer)"}),
                     {integers_[kStride]});
  if (extents > 1 && random_.percent(50)) {
    scope.parameters["point"] = "const " + index_type() + " point";
    text = scope.parameters["point"] + " = " + std::exchange(scope.point, "point") + ";\n";
  }
  for (const Place& output : outputs_) {
    Place place{"", output.type, {}, true};
    Text form = "$0[$1]";
    if (random_.percent(theme_ == kRun || theme_ == kSweep ? 90 : theme_ == kLoop || theme_ == kSums ? 45 : 20)) {
      const bool is_short = random_.percent(theme_ == kRun ? 60 : 15);
      place.is_contiguous = is_short || random_.percent(80);
      place.extents = {is_short ? fixed(4) : Extent{Extent::kRow}};
      form = is_short ? "$0[4 * $1 + $4]" : place.is_contiguous ? "$0[$1 * $2 + $4]" : "$0[$4 * $3 + $1]";
    }
    place.pattern = fill(form, {output.pattern, scope.point, integers_[kPitch], integers_[kTotal], "$0"});
    scope.memory.insert(scope.memory.begin(), place);
  }
  const Scope outer = scope;
  ++scope.depth;
  if (theme_ == kSweep && !is_odd()) return text + loop(scope);
  text += statements(scope, random_.below(3));
  text += statement(scope, theme_);
  // What a whole block or the whole grid has only once.
  if (is_odd() && !scope.values.empty() && !kernel_.strides) {
    const Text form =
        any({"if ($0 == 0) per_thread[-1 - (int)((blockIdx.z * 4 + blockIdx.y) * 8 + blockIdx.x)] = $2;\n",
             "if ($1 == 1) per_thread[-1] += $2;\n"});
    text += fill(form, {thread_number_, scope.point, value(scope, main_type_.is_real(), 1)});
  }
  text += statements(scope, random_.below(3));
  return text + fold(scope, outer);
}

// A template's other instantiation is launched by a function of its own, or else is left to whoever calls `run`.
Text Grammar::host_code() {
  const Text parameters = "(dim3 grid, dim3 block, unsigned shared_bytes, void* const* pointers, const int* integers)";
  const auto function = [&](const Text& name, const Text& start, const Text& callee) {
    return fill("\nvoid $0$1 {\n$2$3$4<<<grid, block, shared_bytes>>>($5);\n}\n",
                {name, parameters, setup_, start, callee, joined(arguments_, ", ")});
  };
  runners_[0] = "run";
  if (!is_template_) return function("run", "", "Kernel");

  const Text instances[] = {"<" + instance_types_[0] + ", 1>", "<" + instance_types_[1] + ", 2>"};
  kernel_.entry += instances[0];
  kernel_.shows_other_instance = random_.percent(50);
  Text text;
  for (const int index : {0, 1}) {
    runners_[index] = "run" + (kernel_.shows_other_instance ? number(index) : instances[index]);
    text += function(runners_[index], "using T = " + instance_types_[index] + ";\n", "Kernel" + instances[index]);
  }
  if (kernel_.shows_other_instance) return text;
  return fill("\n$0$1template void $2$3;\n",
              {kTemplateHeader, function("run", "", "Kernel<T, W>").substr(1), runners_[0], parameters});
}

RandomKernel Grammar::kernel(std::uint64_t number) {
  choose_style(number);
  Scope scope;
  scope.is_converged = cooperates_ || shuffles_;
  add_parameters(scope);
  Text tables;
  while (kernel_.tables.size() < 2 && random_.percent(22)) tables += table(scope);
  has_width_ = is_template_;
  Text code = prologue(scope);
  if (!cooperates_ && !shuffles_ && random_.percent(theme_ == kGather ? 60 : theme_ == kLoop ? 30 : 0))
    code += filled_table(scope);

  std::vector<int> axes;
  for (int axis = 0; axis < (kernel_.block_per_row ? 2 : kernel_.axes); ++axis)
    axes.insert(axes.begin() + (kernel_.block_per_row ? axis : random_.below(axes.size() + 1)), axis);
  code += nest(scope, axes);

  code = fill("$0\n$1$2__global__ void Kernel($3) {\n$4}\n",
              {tables, functions_, is_template_ ? kTemplateHeader : "", joined(parameters_, ", "), code});
  kernel_.source = finish(definitions_ + code + host_code());
  kernel_.settings = settings(code);
  return kernel_;
}

RandomKernel random_kernel(std::uint64_t number, Random& random) {
  while (true) {
    RandomKernel kernel = Grammar(random).kernel(number);
    if (kernel.settings.back().configuration > 0) return kernel;
  }
}

}  // namespace autotune::fuzz
