#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/select/cache.h"
#include "runtime/select/contest.h"
#include "runtime/select/loaded.h"
#include "runtime/select/settings.h"
#include "runtime/select/size_class.h"
#include "runtime/select/trial.h"

namespace autotune::runtime {

// Selection for one kernel in one context, which must be the current one. Safe for several threads. Failures throw
// Error.
class Session {
 public:
  Session(const Description& description, const Settings& settings);

  const Loaded& loaded() const { return loaded_; }

  void launch(const Call& call, Permission permission);
  void tune(const Call& call, Permission permission, const std::vector<Buffer>& buffers, const Budget& budget);
  Choice choice(const Call& call, Permission permission);

  // Reads the finished times of every size class, without waiting.
  void collect();

 private:
  using Key = std::pair<SizeClass, unsigned long>;  // and a set of variants

  Key pin_key(const Call& call) const;

  // These need `mutex_` held.
  VariantSet entrants(const Call& call, Permission permission) const;
  Contest* contest_for(const Call& call, const VariantSet& variants);
  std::optional<std::size_t> pinned(const Call& call, const VariantSet& variants) const;
  std::string why_left_out(std::size_t variant, const Call& call, Permission permission) const;
  void read_verdicts();
  void add_verdicts(const Verdicts& verdicts);

  void launch_timed(Contest& contest, std::size_t variant, const Call& call);
  bool launch_or_fall_back(std::size_t variant, const Call& call);

  const Description& description_;
  const Settings& settings_;
  const Loaded loaded_;
  const Cache cache_;
  const std::string identity_;
  const VariantSet reordering_ = reordering_variants(description_);
  VariantSet verified_by_tuner_ = 1;

  std::mutex trial_mutex_;
  std::mutex mutex_;  // for what follows; never held during a launch, which can block
  Verdicts verdicts_;
  VariantSet failed_to_launch_;
  // Guards may depend on more than the size class does, so those who can take part are in the key too.
  std::map<Key, Contest> contests_;
  // Where variants differ in their results, the one that the first launch ran.
  std::map<Key, std::size_t> pinned_;
};

}  // namespace autotune::runtime
