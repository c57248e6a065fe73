// Shared arrays: each is filled, and after a barrier any thread may read any element.
#include "tests/fuzz/grammar/grammar.h"

namespace autotune::fuzz {
namespace {

constexpr const char* kBarrier = "__syncthreads();\n";

}  // namespace

Text Grammar::declare_shared(Scope& scope, const Text& name, const Type& type, const std::vector<Text>& sizes) {
  Text inner_sizes;
  for (std::size_t index = 1; index < sizes.size(); ++index) inner_sizes += "[" + sizes[index] + "]";
  kernel_.shared_arrays.push_back({name, sizes.size() == 1});
  Text declaration = fill("__shared__ $0 $1[$2]$3;\n", {type.name, name, sizes[0], inner_sizes});
  if (!is_template_ && is_odd()) {
    definitions_ += declaration;
    return "";
  }
  scope.parameters[name] = fill(sizes.size() == 1 ? "$0* $1" : "$0 (*$1)$2", {type.name, name, inner_sizes});
  return declaration;
}

// Into a tile. In a loop, an iteration may leave the element as an earlier one stored it.
Text Grammar::first_store(const Scope& scope, const Text& element, const Type& type) {
  Text form =
      any({"$0 = $1;\n", "$0 = $2 ? $1 : 0;\n", "$0 = $2 && $3 ? $1 : 0;\n", "if ($2) $0 = $1; else $0 = 1;\n"});
  if (!scope.counters.empty() && random_.percent(12)) form = "if ($4 == 0) $0 = $1;\n";
  return fill(form, {element, value(scope, type.is_real(), 1), condition(scope, 0), condition(scope, 0),
                     scope.counters.empty() ? "" : random_.pick(scope.counters).text});
}

// An element for each thread, by its x and y.
Grammar::Tile Grammar::tile_by_axes(Scope& scope, const Text& name, const Type& type) {
  if (kernel_.blocks == RandomKernel::Blocks::kAny) kernel_.blocks = RandomKernel::Blocks::kNoLarger;
  const int slow = random_.percent(70) ? 1 : 0;
  std::vector<Extent> extents;
  std::vector<Text> sizes;
  for (const int axis : {slow, 1 - slow}) {
    const Size length = block_extent(axis);
    sizes.push_back(length.text);
    extents.push_back(kernel_.blocks == RandomKernel::Blocks::kUsual
                          ? fixed(length, thread_[axis])
                          : Extent{Extent::kBlock, 0, block_size_[axis], thread_[axis]});
  }
  if (is_odd()) sizes[1] = "(" + sizes[1] + " + 1)";
  Text pattern = name + "[$0][$1]";
  if (random_.percent(30)) {
    pattern = name + "[$0 * " + sizes[1] + " + $1]";
    sizes = {sizes[0] + " * " + sizes[1]};
  } else if (is_odd()) {
    pattern = name + any({"[1][$0][$1]", "[blockIdx.x % 2][$0][$1]"});
    sizes.insert(sizes.begin(), "2");
  }
  const Text first = first_store(scope, fill(pattern, {extents[0].own, extents[1].own}), type);
  return {declare_shared(scope, name, type, sizes), first, {pattern, type, extents, false, true}};
}

// An element for each thread, by its number, in static or dynamic memory.
Grammar::Tile Grammar::tile_by_thread(Scope& scope, const Text& name, const Type& type) {
  const Place place{name + "[$0]", type, {{Extent::kBlock, 0, thread_count_, thread_number_}}, false, true};
  const Text first = first_store(scope, fill(place.pattern, {thread_number_}), type);
  if (dynamic_numbers_ > 0 || random_.percent(40)) {
    if (kernel_.blocks == RandomKernel::Blocks::kAny) kernel_.blocks = RandomKernel::Blocks::kNoLarger;
    return {declare_shared(scope, name, type, {capacity(type)}), first, place};
  }
  scope.parameters[name] = type.name + "* " + name;
  const bool is_carved = is_template_ || is_odd();
  const Text pool = is_carved ? fresh("pool") : name;
  dynamic_type_ = type;
  dynamic_numbers_ = is_carved ? 2 : 1;
  kernel_.shared_arrays.push_back({pool, true});
  const Text form = is_carved ? "extern __shared__ __align__(8) unsigned char $2[];\n$0* $1 = ($0*)$2 + $3;\n"
                              : "extern __shared__ $0 $1[];\n";
  return {fill(form, {type.name, name, pool, thread_count_}), first, place};
}

// Any shape, filled by all threads in turns.
Grammar::Tile Grammar::tile_by_loop(Scope& scope, const Text& name, const Type& type) {
  const int rows = random_.pick({2, 4, 5, 8});
  const int columns = random_.pick({3, 4, 8, 16, 32});
  const std::vector<Extent> extents{fixed(size(rows)), fixed(size(columns))};
  const bool is_flat = random_.percent(40);
  const Text counter = fresh("t");
  Scope inner = scope;
  inner.indices.push_back({counter});
  const std::vector<Text> parts{name,           extents[0].text, extents[1].text,    counter,
                                thread_number_, thread_count_,   loop_mark(counter), value(inner, type.is_real(), 1)};
  const Text first =
      fill("$6for (int $3 = $4; $3 < $1 * $2; $3 += $5) ", parts) +
      fill(is_flat ? "$0[$3] = $7;\n" : usually("$0[$3 / $2][$3 % $2] = $7;\n", {"$0[$3 % $1][$3 / $1] = $7;\n"}),
           parts);
  const std::vector<Text> sizes = is_flat ? std::vector{fill("$1 * $2", parts)} : std::vector{parts[1], parts[2]};
  return {declare_shared(scope, name, type, sizes),
          first,
          {name + (is_flat ? "[$0 * " + parts[2] + " + $1]" : "[$0][$1]"), type, extents, false, true}};
}

// Filled through a reference by a helper that, in another setting, stores two elements at once.
Grammar::Tile Grammar::tile_by_helper(Scope& scope, const Text& name) {
  const Text wide = any({"reinterpret_cast<float2&>(to) = make_float2(from, 1)", "(&to)[1] = to = from"});
  const Text helper = rival_function("put", "static __device__ void $0(float& to, int column, float from)",
                                     "to = from;\n", "if (column % 2 == 0) " + wide + ";\n");
  const int rows = random_.pick({4, 8});
  const int columns = random_.pick({4, 8, 32});
  const Text counter = fresh("t");
  Scope inner = scope;
  inner.indices.push_back({counter});
  const std::vector<Text> parts{name,           number(rows),  number(columns), counter,
                                thread_number_, thread_count_, helper,          value(inner, true, 1)};
  kernel_.shared_arrays.push_back({name, false});
  scope.parameters[name] = fill("float (*$0)[$2]", parts);
  return {fill("__shared__ __align__(8) float $0[$1][$2];\n", parts),
          fill("for (int $3 = $4; $3 < $1 * $2; $3 += $5) $6($0[$3 / $2][$3 % $2], $3, $7);\n", parts),
          {name + "[$0][$1]", {"float", {4, true}}, {fixed(rows), fixed(columns)}, false, true}};
}

Grammar::Tile Grammar::tile(Scope& scope) {
  const Text name = fresh("tile");
  if (random_.percent(has_width_ ? 40 : variety_)) return tile_by_helper(scope, name);
  const Type type = any_type();
  if (usual_block_.y > 1 && usual_block_.z == 1 && random_.percent(65)) return tile_by_axes(scope, name, type);
  return random_.percent(50) ? tile_by_thread(scope, name, type) : tile_by_loop(scope, name, type);
}

// Changes the array between barriers: a tree reduction, a scan, or an update by the element's owner.
Text Grammar::second_round(const Scope& scope, const Place& place) {
  if (place.extents[0].own.empty()) return "";
  const Text own = fill(place.pattern, {place.extents[0].own, place.extents.back().own});
  const Text name = fresh("s");
  const bool is_real = place.type.is_real();
  if (place.extents.size() > 1 || random_.percent(30)) {
    return fill("const $0 $1 = $2;\n$4$3 += $5$1;\n$4",
                {place.type.name, name, read(scope, place, is_real), own, kBarrier, is_real ? "" : "0u + "});
  }
  const Text form =
      any({"$0for (unsigned $1 = $2 / 2; $1 > 0; $1 >>= 1) {\nif ($3 < $1) $4[$3] += $6$4[$3 + $1];\n$5}\n",
           "$0for (int $1 = 1; $1 < $2; $1 *= 2) {\nif ($3 % (2 * $1) == 0 && $3 + $1 < $2) $4[$3] += $6$4[$3 + "
           "$1];\n$5}\n",
           "$0for (int $1 = 1; $1 < $2; $1 <<= 1) {\nauto below = $3 >= $1 ? $4[$3 - $1] : 0;\n$5$4[$3] += "
           "$6below;\n$5}\n"});
  return fill(form, {loop_mark(name), name, thread_count_, thread_number_,
                     place.pattern.substr(0, place.pattern.find('[')), kBarrier, is_real ? "" : "0u + "});
}

// A struct for each thread, which is stored and read whole or by member.
Text Grammar::exchange_records(Scope& scope) {
  if (kernel_.blocks == RandomKernel::Blocks::kAny) kernel_.blocks = RandomKernel::Blocks::kNoLarger;
  const Type type{"float", {4, true}};
  const Text array = fresh("cells");
  const Text name = fresh("v");
  define("Cell", "struct $0 { float mass; unsigned kind; double spare; };");
  kernel_.pools.push_back(array);
  const Text store =
      any({"$0[$1] = {(float)($3), (unsigned)$4, 1};\n", "$0[$1].mass = $3;\n$0[$1].kind = $4;\n$0[$1].spare = 2;\n"});
  const Text use = any({"float $6 = $0[($1 + 1) % $2].mass + $0[0].kind;\n",
                        "const Cell $6_cell = $0[$2 - 1 - $1];\nfloat $6 = $6_cell.mass * $6_cell.spare;\n",
                        "float $6 = $0[$0[$1].kind % $2].mass - $0[$1].spare;\n"});
  const Text text = fill(
      "__shared__ Cell $0[$5];\n" + store + kBarrier + use + kBarrier,
      {array, thread_number_, thread_count_, value(scope, true, 1), "(" + term(scope) + ")", block_volume(), name});
  scope.values.push_back({name, type, {}, true});
  scope.parameters[name] = "float& " + name;
  return text;
}

// A static method is never written out. It uses the kernel's array, or its own.
Text Grammar::exchange_in_method(Scope& scope) {
  if (kernel_.blocks == RandomKernel::Blocks::kAny) kernel_.blocks = RandomKernel::Blocks::kNoLarger;
  const Text name = fresh("v");
  define("Ring", R"(struct $0 {
static __device__ float pass(float* cells, float v, unsigned t, unsigned n) {
cells[t] = v;
__syncthreads();
return cells[(t + 1) % n];
}
template <int kSize> static __device__ float turn(float v, unsigned t, unsigned n) {
__shared__ float own[kSize];
own[t] = v;
__syncthreads();
return own[n - 1 - t];
}
};)");
  const Text form = any({"__shared__ float $0[$1];\nfloat $2 = Ring::pass($0, $3, $4, $5);\n",
                         "float $2 = Ring::turn<$1>($3, $4, $5);\n"});
  const Text text = fill(form + kBarrier,
                         {fresh("ring"), block_volume(), name, value(scope, true, 1), thread_number_, thread_count_});
  scope.values.push_back({name, {"float", {4, true}}, {}, true});
  scope.parameters[name] = "float& " + name;
  return text;
}

Text Grammar::exchange(Scope& scope) {
  if (random_.percent(8)) return exchange_in_method(scope);
  if (random_.percent(12)) return exchange_records(scope);
  Text text = scope.values.empty() ? declare_value(scope) : "";
  Text fills;
  std::vector<Place> places;
  for (int count = random_.pick({1, 1, 2}); count > 0; --count) {
    const Tile made = tile(scope);
    text += made.declaration;
    fills += made.fill;
    places.push_back(made.place);
  }
  text += fills + kBarrier;
  if (random_.percent(35)) text += second_round(scope, places[0]);

  Scope inner = scope;
  inner.memory.insert(inner.memory.end(), places.begin(), places.end());
  const Type type = places[0].type.is_real() ? places[0].type : Type{"unsigned", {4, false}};
  const Text name = fresh("v");
  text += fill("$0 $1 = $2;\n", {type.name, name, read(inner, places[0], type.is_real())});
  for (Scope* each : {&scope, &inner}) {
    each->values.push_back({name, type, {}, true});
    each->parameters[name] = type.name + "& " + name;
  }
  text += block(inner, random_.below(2), random_.pick({kLoop, kLoop, kUpdate, kAlias, kCall, kDetour}));
  return scope.repeats > 1 || random_.percent(30) ? text + kBarrier : text;
}

// The only thing that the block's threads do together. After the barrier they go their own ways, and may read it.
Text Grammar::filled_table(Scope& scope) {
  Scope inputs = scope;
  std::erase_if(inputs.memory, [](const Place& place) { return place.is_writable; });
  const Text name = fresh("tile");
  const Type type = any_type();
  const Tile made = random_.percent(50) ? tile_by_thread(inputs, name, type) : tile_by_loop(inputs, name, type);
  scope.parameters.merge(inputs.parameters);
  scope.memory.push_back(made.place);
  return made.declaration + made.fill + kBarrier;
}

// The loop of a tiled product: between its two barriers, threads only read the tiles.
Text Grammar::tile_loop(Scope& scope) {
  const Type type = main_type_.is_real() ? main_type_ : Type{"unsigned", {4, false}};
  const Text sum = fresh("sum");
  scope.values.push_back({sum, type, {}, true});
  scope.parameters[sum] = type.name + "& " + sum;
  Scope inner = scope;
  Text headers;
  for (int loops = random_.pick({1, 1, 2}); loops > 0; --loops) {
    const Text counter = fresh("t");
    headers += fill(any({"$0for (int $1 = 0; $1 <= (int)$2; ++$1)\n", "$0for (int $1 = 0; $1 < 6; $1 += 2)\n"}),
                    {loop_mark(counter), counter, integers_[kRadius]});
    inner.counters.push_back({counter, 6});
    inner.parameters[counter] = "int " + counter;
    inner.repeats *= 3;
  }
  Scope reader = inner;
  reader.memory.clear();
  reader.is_converged = reader.may_return = reader.may_break = reader.may_continue = false;
  Text declarations;
  Text fills;
  for (int count = random_.between(1, 2); count > 0; --count) {
    const Tile made = tile(inner);
    declarations += made.declaration;
    fills += made.fill;
    reader.memory.push_back(made.place);
  }
  reader.parameters = inner.parameters;
  const Text counter = fresh("e");
  const int trips = random_.pick({2, 2, 5});
  reader.counters.push_back({counter, trips});
  const Text use = fill("$4for (int $0 = 0; $0 < $5; ++$0) $1 += $2 * $3;\n",
                        {counter, sum, read(reader, reader.memory[0], type.is_real()),
                         read(reader, reader.memory.back(), type.is_real()), loop_mark(counter), number(trips)});
  reader.counters.pop_back();
  const Text more = is_odd() ? block(reader, 1) : "";
  // What a thread that returns has stored last stays for the others.
  const Text last = inner.may_return && !shuffles_ && random_.percent(20)
                        ? fill("if ($0) return;\n", {condition(inner, 0)})
                    : is_odd() ? assign(inner, inner.memory)
                               : "";
  return fill(random_.percent(75) ? "$0 $1 = 0;\n$2$3{\n$4$7$5$7$6}\n" : "$0 $1 = 0;\n$2$3{\n$7$4$7$5$6}\n",
              {type.name, sum, declarations, headers, fills, use + more, last, kBarrier});
}

// Shared memory that each thread uses alone: an element, a row or a column.
Text Grammar::scratch(Scope& scope) {
  if (kernel_.blocks == RandomKernel::Blocks::kAny) kernel_.blocks = RandomKernel::Blocks::kNoLarger;
  const Text name = fresh("own");
  const Type type = any_type();
  const Text threads = block_volume();
  const Extent extent = fixed(size(random_.pick({2, 3, 4, 8})));
  const bool is_row = random_.percent(70);
  const Place place{
      fill(is_row ? "$0[$1][$2]" : "$0[$2][$1]", {name, thread_number_, "$0"}), type, {extent}, true, is_row};
  const Text counter = fresh("c");
  const Text text =
      fill("$0for (int $1 = 0; $1 < $2; ++$1) $3 = $4;\n",
           {declare_shared(scope, name, type,
                           is_row ? std::vector{threads, extent.text} : std::vector{extent.text, threads}),
            counter, extent.text, fill(place.pattern, {counter}), value(scope, type.is_real(), 1)});
  scope.memory.push_back(place);
  kernel_.own_arrays.push_back(name);
  return text + statement(scope, random_.pick({kLoop, kStore, kDetour}));
}

// Two arrays in one declaration, and a read of several elements at once.
Text Grammar::wide_read(Scope& scope) {
  const Text name = fresh("v");
  const Text array = fresh("tile");
  const bool is_flat = random_.percent(40);
  kernel_.shared_arrays.insert(kernel_.shared_arrays.end(), {{array, is_flat}, {array + "_twin", false}});
  const Text text = fill(
      "__shared__ __align__(16) float $1$2, $1_twin[4][8];\n"
      "for (int b = $3; b < 32; b += $4) $1$5 = $1_twin[b % 4][b / 4] = b + $6;\n$9"
      "float $0 = $1_twin[1][$8 % 8];\n{\nconst int b = $8 % 8 * 4;\nconst auto wide = *(const $7*)&$1$5;\n$0 += "
      "wide.x - 2 * wide.y;\n}\n$9",
      {name, array, is_flat ? "[32]" : "[4][8]", thread_number_, thread_count_, is_flat ? "[b]" : "[b / 8][b % 8]",
       value(scope, true, 1), any({"float2", "float4"}), term(scope), kBarrier});
  scope.values.push_back({name, {"float", {4, true}}, {}, true});
  scope.parameters[name] = "float& " + name;
  return text;
}

// One array that two pointers divide, or in which each thread has pointers of its own.
Text Grammar::divided_pool(Scope& scope) {
  if (kernel_.blocks == RandomKernel::Blocks::kAny) kernel_.blocks = RandomKernel::Blocks::kNoLarger;
  const Text name = fresh("v");
  const Text pool = fresh("pool");
  const bool is_dynamic = dynamic_numbers_ == 0 && random_.percent(50);
  if (is_dynamic) dynamic_numbers_ = 4;
  kernel_.pools.push_back(pool);
  kernel_.shared_arrays.insert(kernel_.shared_arrays.end(), {{pool + "_a", true}, {pool + "_b", true}});
  const Text declaration = is_dynamic ? "extern __shared__ float $1[];\n" : "__shared__ float $1[4 * $2];\n";
  const Text parts = any({"float *$1_a = $1, *$1_b = $1 + 2 * $4;\n",
                          "float* $1_a = &$1[1];\nfloat* $1_b = $1_a + $4;\n", "float *$1_a = $1 + $4, *$1_b = $1;\n",
                          "float* $1_a = $1;\nfloat* $1_b = &$1[$4];\n", "float *$1_a = $1, *$1_b = $1;\n"});
  const Text use =
      "$1_a[$3] = $5;\n$7$1_b[$4 - 1 - $3] = $6;\n$7float $0 = $1_a[($3 + 1) % $4];\n"
      "for (int e = 0; e < $4; e += 3) $0 += $1_a[e] * $1_b[e];\n";
  const Text own =
      "float *$1_a = $1 + $3, *$1_b = $1 + $4 + 2 * $3;\n$1_a[0] = $5;\n$1_b[1] = $6;\n$7float $0 = $1_a[0] - "
      "$1_b[1];\n";
  const Text text = fill(declaration + (random_.percent(20) ? own : parts + use) + (scope.repeats > 1 ? "$7" : ""),
                         {name, pool, block_volume(), thread_number_, thread_count_, value(scope, true, 1),
                          value(scope, true, 1), kBarrier});
  scope.values.push_back({name, {"float", {4, true}}, {}, true});
  scope.parameters[name] = "float& " + name;
  return text;
}

// By CUB, whose result only the first thread may use.
Text Grammar::block_sum(Scope& scope) {
  const Text name = fresh("v");
  define("cub", "#include <$0/block/block_reduce.cuh>");
  const Text type = any({"int", "unsigned", "long long"});
  const Text reduce = fill("cub::BlockReduce<$0, $1, cub::BLOCK_REDUCE_WARP_REDUCTIONS, $2>",
                           {type, block_extent(0).text, block_extent(1).text});
  const Text sum =
      any({"const $1 $0_all = $2($0_storage).Sum($3);\n", "$1 $0_all = $3;\n$0_all = $2($0_storage).Sum($0_all);\n",
           "$2 $0_reduce($0_storage);\nauto $0_all = $0_reduce.Sum($3);\n"});
  const Text text = fill(
      "__shared__ typename $2::TempStorage $0_storage;\n" + sum + "unsigned $0 = $4 == 0 ? (unsigned)$0_all : 1u;\n$5",
      {name, type, reduce, "(unsigned)(" + value(scope, false, 1) + ")", thread_number_,
       scope.repeats > 1 ? kBarrier : ""});
  scope.values.push_back({name, {"unsigned", {4, false}}, {}, true});
  scope.parameters[name] = "unsigned& " + name;
  return text;
}

Text Grammar::collective(Scope& scope) {
  if (theme_ == kCollective && random_.percent(85)) return block_sum(scope);
  if (!shuffles_ && random_.percent(30)) return wide_read(scope);
  const Text name = fresh("v");
  Text form = any({"__shared__ unsigned $1;\nif ($2 == 0) $1 = $3;\n$5unsigned $0 = $1;\n$5",
                   "__shared__ unsigned $1[4];\nfor (int b = $2; b < 4; b += $6) $1[b] = 0;\n$5"
                   "atomicAdd(&$1[$7 % 4], $3);\n$5unsigned $0 = $1[$2 % 4];\n$5",
                   "unsigned $0 = __syncthreads_count($4);\n", "$5unsigned $0 = $3;\n"});
  if (shuffles_) {
    form = any({"unsigned $0 = __shfl_xor_sync(0xffffffff, $3, 1);\n", "unsigned $0 = __ballot_sync(0xffffffff, $4);\n",
                "unsigned $0 = $3;\nfor (int b = 16; b > 0; b /= 4) $0 += __shfl_down_sync(0xffffffff, $0, b);\n"});
  }
  const Text array = fresh("common");
  if (form.find("[4]") != Text::npos) kernel_.shared_arrays.push_back({array, true});
  const Text text = fill(form, {name, array, thread_number_, value(scope, false, 1), "(bool)(" + condition(scope) + ")",
                                kBarrier, thread_count_, term(scope)});
  scope.values.push_back({name, {"unsigned", {4, false}}, {}, true});
  scope.parameters[name] = "unsigned& " + name;
  return text;
}

// A barrier, which most often orders nothing. It may also hand a value on through global memory.
Text Grammar::pause(Scope& scope) {
  if (random_.percent(75)) return kBarrier;
  const Text name = fresh("v");
  const Text row =
      fill("(per_thread + ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * $0)", {thread_count_});
  const Text text = fill("$0$1[$2] = $3;\n$0$4 $5 = $1[$6];\n$0",
                         {kBarrier, row, thread_number_, value(scope, main_type_.is_real(), 1), main_type_.name, name,
                          fill(any({"$0", "($0 + 1) % $1", "0", "$1 - 1 - $0"}), {thread_number_, thread_count_})});
  scope.values.push_back({name, main_type_, {}, true});
  scope.parameters[name] = main_type_.name + "& " + name;
  return text;
}

}  // namespace autotune::fuzz
