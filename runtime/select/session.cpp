#include "runtime/select/session.h"

#include <sstream>

#include "runtime/select/capturing.h"

namespace autotune::runtime {
namespace {

// Beyond this, as where a size is in truth a random number, launches get the tuner's choice.
constexpr std::size_t kMostContests = 1024;

constexpr const char* kVerdictsKey = "\nfinalists that are identical, and different";

}  // namespace

Session::Session(const Description& description, const Settings& settings)
    : description_(description),
      settings_(settings),
      loaded_(description),
      cache_(settings.cache_folder),
      identity_(loaded_.identity()) {
  for (std::size_t index = 1; index < description.variants.size(); ++index)
    verified_by_tuner_[index] = description.variants[index].verified;
  read_verdicts();
}

VariantSet Session::entrants(const Call& call, Permission permission) const {
  VariantSet variants = loaded_.able_to_take(call) & ~failed_to_launch_;
  if (!permission.allows_reordering) variants &= ~reordering_;
  if (settings_.forced) return VariantSet().set(variants[*settings_.forced] ? *settings_.forced : 0);
  if (permission.selection == Selection::kOff) return 1;
  if (permission.selection == Selection::kVerified) variants &= verified_by_tuner_ | verdicts_.identical;
  return variants & ~verdicts_.different;
}

// Unlike the entrants, it does not change when tune() verifies a variant.
Session::Key Session::pin_key(const Call& call) const {
  return {SizeClass::of(description_, call), loaded_.able_to_take(call).to_ulong()};
}

std::optional<std::size_t> Session::pinned(const Call& call, const VariantSet& variants) const {
  if ((variants & reordering_).none()) return std::nullopt;
  const auto known = pinned_.find(pin_key(call));
  return known != pinned_.end() && variants[known->second] ? std::optional(known->second) : std::nullopt;
}

Contest* Session::contest_for(const Call& call, const VariantSet& variants) {
  if (variants.count() == 1) return nullptr;
  const std::pair key(SizeClass::of(description_, call), variants.to_ulong());
  if (const auto known = contests_.find(key); known != contests_.end()) return &known->second;
  if (contests_.size() == kMostContests) return nullptr;
  const std::string text =
      identity_ + "\nsize: " + to_string(key.first, description_) + "\nvariants: " + variants.to_string();
  return &contests_.try_emplace(key, description_, variants, cache_, text).first->second;
}

void Session::launch(const Call& call, Permission permission) {
  std::unique_lock lock(mutex_);
  const VariantSet variants = entrants(call, permission);
  Contest* contest = contest_for(call, variants);
  Race::Turn turn;
  if (contest == nullptr) {
    turn.variant = in_order(variants, description_).front();
  } else if ((variants & reordering_).any()) {
    turn.variant = pinned(call, variants).value_or(contest->best_known());
    pinned_[pin_key(call)] = turn.variant;
  } else if (contest->is_settled() || is_capturing(call.stream)) {
    contest->collect();
    turn.variant = contest->best_known();
  } else {
    turn = contest->next();
  }
  lock.unlock();

  if (turn.is_timed) {
    launch_timed(*contest, turn.variant, call);
  } else {
    launch_or_fall_back(turn.variant, call);
  }
}

void Session::launch_timed(Contest& contest, std::size_t variant, const Call& call) {
  const dim3 grid = call.plans[0]->grid;
  std::optional<Contest::Lap> lap;
  // Events that fail cost the time, but never the launch.
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Error&) {
      lap.reset();
    }
  };
  const auto hand_in = [&] {
    const std::scoped_lock lock(mutex_);
    return lap ? contest.await(std::move(*lap)) : contest.forget(variant);
  };

  attempt([&] { lap.emplace(Contest::Lap{variant, 1.0 * grid.x * grid.y * grid.z}).interval.start(call.stream); });
  try {
    if (!launch_or_fall_back(variant, call)) lap.reset();
  } catch (const Error&) {
    lap.reset();
    hand_in();
    throw;
  }
  if (lap) attempt([&] { lap->interval.stop(call.stream); });
  hand_in();
}

// False if the original ran in the variant's place.
bool Session::launch_or_fall_back(std::size_t variant, const Call& call) {
  try {
    loaded_.launch(variant, call);
    return true;
  } catch (const Error&) {
    if (variant == 0) throw;
  }
  // If this fails too, the fault is the launch's and not the finalist's.
  loaded_.launch(0, call);
  const std::scoped_lock lock(mutex_);
  failed_to_launch_.set(variant);
  return false;
}

void Session::tune(const Call& call, Permission permission, const std::vector<Buffer>& buffers, const Budget& budget) {
  if (permission.selection == Selection::kOff || settings_.forced) return;
  const std::scoped_lock one_trial(trial_mutex_);
  std::unique_lock lock(mutex_);
  // No comparison of bits can verify a variant that reorders.
  const VariantSet reordered = entrants(call, permission) & reordering_;
  const VariantSet exact = entrants(call, {Selection::kUnverified});
  const VariantSet variants = exact | reordered;
  if (pinned(call, variants)) return;
  if (exact == (verdicts_.identical & exact).set(0)) {
    const Contest* contest = contest_for(call, variants);
    if (contest == nullptr || contest->is_settled()) return;
  }
  lock.unlock();

  const Trial trial = run_trial(loaded_, call, variants, buffers, budget);
  lock.lock();
  add_verdicts(trial.verdicts);
  failed_to_launch_ |= trial.failed_to_launch;
  if (!trial.race) throw Error("the time budget ran out before every variant had been verified and timed");
  if (Contest* contest = contest_for(call, trial.raced)) contest->adopt(*trial.race, trial.timed_launches);
}

void Session::read_verdicts() {
  Verdicts stored;
  std::istringstream(cache_.read(identity_ + kVerdictsKey).value_or("")) >> stored.identical >> stored.different;
  verdicts_.identical |= stored.identical;
  verdicts_.different |= stored.different.reset(0);
}

void Session::add_verdicts(const Verdicts& verdicts) {
  read_verdicts();  // another process may have added some
  verdicts_.identical |= verdicts.identical;
  verdicts_.different |= verdicts.different;
  cache_.write(identity_ + kVerdictsKey, verdicts_.identical.to_string() + " " + verdicts_.different.to_string());
}

Choice Session::choice(const Call& call, Permission permission) {
  const std::scoped_lock lock(mutex_);
  const VariantSet variants = entrants(call, permission);
  Choice choice{description_.variants[in_order(variants, description_).front()].recipe};
  if (settings_.forced) {
    choice.basis = variants[*settings_.forced] ? Choice::Basis::kForced : Choice::Basis::kUntimed;
    choice.reason = variants[*settings_.forced] ? "forced by CUDA_AUTOTUNE_VARIANT"
                                                : "CUDA_AUTOTUNE_VARIANT cannot be obeyed. " +
                                                      why_left_out(*settings_.forced, call, permission);
    return choice;
  }

  if (Contest* contest = contest_for(call, variants)) {
    contest->collect();
    choice = contest->choice();
    const std::size_t fixed = pinned(call, variants).value_or(contest->best_known());
    if ((variants & reordering_).any() && (!contest->is_settled() || fixed != contest->best_known())) {
      choice = {
          description_.variants[fixed].recipe, Choice::Basis::kUntimed,
          "the variants differ in their results, so launches do not take turns. tune() times them before the first"};
    }
    choice.reason += " (" + to_string(SizeClass::of(description_, call), description_) + ")";
  } else {
    choice.reason = variants.count() == 1 ? "no finalist can take part"
                                          : "there are too many size classes, so this is the tuner's choice";
  }
  for (std::size_t variant = 1; variant < description_.variants.size(); ++variant) {
    if (!variants[variant]) choice.reason += "\n" + why_left_out(variant, call, permission);
  }
  return choice;
}

std::string Session::why_left_out(std::size_t variant, const Call& call, Permission permission) const {
  const std::string start = description_.variants[variant].recipe + " is left out: ";
  if (!loaded_.failure(variant).empty()) return start + loaded_.failure(variant);
  if (!call.plans[variant]) return start + "its guard does not hold for this launch";
  if (!loaded_.able_to_take(call)[variant]) return start + "the block or the shared memory is too large for it";
  if (failed_to_launch_[variant]) return start + "the driver refused to launch it";
  if (reordering_[variant] && !permission.allows_reordering)
    return start + "it reorders sums; opt in with allow_reordering()";
  if (reordering_[variant]) return start + "it is unverified; opt in with Selection::kUnverified";
  if (verdicts_.different[variant]) return start + "tune() found that its results differ from the original's";
  return start + "it is unverified; call tune(), or opt in with Selection::kUnverified";
}

void Session::collect() {
  const std::scoped_lock lock(mutex_);
  for (auto& [key, contest] : contests_) contest.collect();
}

}  // namespace autotune::runtime
