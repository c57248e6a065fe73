// The functions that propose steps, and the parts of recipes that they share. collector.cpp asks them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rewriter/strategy/survey.h"

namespace autotune::rewriter {

void propose_specializations(Survey& survey);
void propose_dropping_barriers(Survey& survey);
void propose_writing_out(Survey& survey);
void propose_spreads(Survey& survey);
void propose_lane_groups(Survey& survey);
void propose_spreading_sums(Survey& survey);
void propose_partial_sums(Survey& survey);
void propose_shuffle_trees(Survey& survey);
void propose_splits(Survey& survey);
void propose_remaps(Survey& survey);
void propose_block_shapes(Survey& survey);
void propose_regroupings(Survey& survey);
void propose_divisions(Survey& survey);
void propose_accumulators(Survey& survey);
void propose_stages(Survey& survey);
void propose_prefetches(Survey& survey);
void propose_hoisting(Survey& survey);
void propose_sinking(Survey& survey);
void propose_merges(Survey& survey);
void propose_folds(Survey& survey);
void propose_shared_in_locals(Survey& survey);
void propose_constants(Survey& survey);
void propose_locals_in_shared(Survey& survey);
void propose_transposes(Survey& survey);
void propose_swizzles(Survey& survey);
void propose_skews(Survey& survey);
void propose_paddings(Survey& survey);
void propose_registers(Survey& survey);
void propose_vectors(Survey& survey);
void propose_alignments(Survey& survey);
void propose_scalars(Survey& survey);
void propose_double_buffers(Survey& survey);
void propose_full_tiles(Survey& survey);
void propose_native_atomics(Survey& survey);
void propose_private_tables(Survey& survey);
void propose_private_sums(Survey& survey);
void propose_aggregates(Survey& survey);
void propose_aggregate_sums(Survey& survey);
void propose_unrolling(Survey& survey);
void propose_launch_bounds(Survey& survey);

// For a search that has time left. The first halves and doubles the number in that rewrite's steps.
void vary_numbers(Survey& survey, std::string_view rewrite);
void vary_block_shapes(Survey& survey);
void vary_merges(Survey& survey);
void vary_unrolling(Survey& survey);
void vary_launch_bounds(Survey& survey);

inline constexpr std::int64_t kRegistersPerMultiprocessor = 65536;

// Only the merges of blocks that read the same data, with the layouts that suit their shared arrays.
void propose_register_tiles(Survey& survey);

// The steps, and specialize(block,X,Y,Z) for the launch's block unless the surveyed variant has it.
Recipe with_fixed_block(const Survey& survey, Recipe steps);

// The steps, and launch bounds that just hold the grid, if it leaves most of the GPU's threads idle. The compiler saves
// registers by moving loads down to their uses, unless it is told how few blocks must fit.
Recipe with_spare_registers(const Survey& survey, Recipe steps);

// Those that make dynamic shared memory static, if there is any.
Recipe fixed_shared_steps(const Survey& survey);
// Those that fix the arguments which are small, and the same in all the program's launches that are known.
Recipe small_argument_steps(const Survey& survey);
// Those that make an array of each part of a flat shared one. Nothing if there is none such.
std::optional<Recipe> split_steps(Survey& survey);

// Whether the program launches the kernel with several blocks, and the kernel does the same with any.
bool serves_all_blocks(const Survey& survey);
// The steps that give the surveyed variant this block.
Recipe block_shape_steps(const Survey& survey, const Dim3& block);

// The remaps that the model expects to gain, alone and with a block that suits them.
std::vector<Recipe> coalescing_steps(Survey& survey);

// unroll(LOOP,full)
Step full_unroll_step(const NodePtr& loop);
// The same for the loop that does the most work, if its length is known and not too great.
std::optional<Step> hot_loop_unroll_step(const Survey& survey);

// As steps name them: the innermost loops that do most of the work.
std::vector<std::string> hot_loop_names(const Survey& survey);

struct ConflictedArray {
  VariablePtr array;
  std::string name;    // as a step names it
  std::string reason;  // for a proposal

  // For a flat array, the row lengths that its indices suggest, in elements.
  std::vector<std::int64_t> rows;

  // A subscript that runs past its dimension. Only a mapping of whole offsets is right then.
  const Access* stray = nullptr;
};

// The shared arrays in which the model finds conflicts.
std::vector<ConflictedArray> conflicted_arrays(Survey& survey);

}  // namespace autotune::rewriter
