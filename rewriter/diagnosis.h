// What the static model says about a kernel, as plain values. Counts are for the whole launch.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "rewriter/diagnostics.h"

namespace autotune::rewriter {

inline constexpr int kBanks = 32;
inline constexpr int kSectorBytes = 32;

enum class Memory { kGlobal, kShared, kConstant, kLocal };
enum class Operation { kLoad, kStore, kAtomic };

inline const char* noun_for(Operation operation) {
  return operation == Operation::kLoad ? "load" : operation == Operation::kStore ? "store" : "atomic";
}

// With one decimal where that says something: 16, 3.9.
std::string ratio_text(double ratio);

// A part of one line of the user's source.
struct Excerpt {
  Place place;
  int column = 1;  // in bytes, from 1
  int length = 1;
  std::string line;  // all of it, without its end
};

// Whole lines of the user's source.
struct Listing {
  Place first;
  std::vector<std::string> lines;
};

// How the banks of shared memory serve one request.
struct BankSchedule {
  struct Word {
    int wavefront = 0;
    int bank = 0;
    std::vector<int> lanes;  // that use it
  };

  std::vector<Word> words;
  int wavefronts = 0;
  int ideal = 0;
};

// One access in the source. `x[i] += 1` is two.
struct AccessFigures {
  Excerpt where;
  std::string name;
  Memory memory = Memory::kGlobal;
  Operation operation = Operation::kLoad;
  int width = 0;  // the bytes that a lane moves in one request

  double requests = 0;
  // For each request: sectors of global or local memory, wavefronts of shared memory, or addresses of constant memory.
  double units = 0;
  double ideal_units = 0;
  double used_bytes = 0;

  // The lanes' addresses are known only at run time. `units` is then that of random ones.
  bool is_open = false;
  bool is_rare = false;
  BankSchedule worst;  // of shared memory

  double excess() const { return requests * std::max(0.0, units - ideal_units); }
};

// One fault, with each line that has it.
struct Finding {
  enum class Kind {
    kBankConflict,
    kUncoalesced,
    kNarrowAccess,
    kLocalMemory,
    kConstantDivergence,
    kBranchDivergence,
    kAtomicContention,
    kRepeatedLoads,
    // These need a compiler or a GPU, so the tuner adds them.
    kRegisterSpill,
    kLowOccupancy,
    kSmallGrid,
    kMemoryLatency,
    kBarrierWait,
    kCostlyArithmetic,
  };

  struct Site {
    Excerpt where;
    std::string name;  // of the array or pointer; a branch's condition
    std::string message;
  };

  Kind kind = Kind::kBankConflict;
  std::vector<Site> sites;  // the worst first
  std::string cause;
  std::string advice;
  std::vector<AccessFigures> accesses;  // that it is about, the worst first

  // Whether it is a fault at all depends on values that are known only at run time.
  bool is_open = false;

  double waste = 0;  // in the unit of Diagnosis::work
  double part = 0;   // the share that it wastes of the work of its kind: of all wavefronts, sectors or operations

  const std::string& name() const { return sites.front().name; }
  // Narrow accesses that go over the same sectors several times.
  bool is_piecemeal() const {
    return kind == Kind::kNarrowAccess && accesses.front().units > 1.5 * accesses.front().ideal_units;
  }
  // As report.json spells it.
  std::string_view kind_name() const;
};

// Something that is no fault, but worth knowing.
struct Remark {
  Excerpt where;
  std::string message;
};

struct Diagnosis {
  Excerpt kernel;                 // its name
  std::vector<Listing> listings;  // of the kernel and the functions that it calls
  std::vector<AccessFigures> accesses;
  std::vector<Finding> findings;  // the most wasteful first
  std::vector<Remark> remarks;
  std::size_t unfollowed = 0;  // accesses that are left out, since the model cannot see where they go

  // Wavefronts, sectors, requests and arithmetic, each weighted by roughly the cycles that it takes.
  double work = 0;
  // No argument and no loop's length had to be guessed, so counts mean more than their ratios.
  bool has_exact_counts = false;
};

}  // namespace autotune::rewriter
