#include "rewriter/rewrites/latency/prefetch/windows.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/memory/pinned_objects.h"
#include "rewriter/analysis/steady.h"
#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

constexpr int kFurthestMember = 4;
constexpr std::int64_t kLargestElement = 64;

class Planner {
 public:
  Planner(const NumberedLoop& loop, const NodePtr& batch, IterationChecks& checks)
      : loop_(loop),
        batch_(static_cast<int>(*batch->value)),
        last_(build::plus(batch, -1)),
        checks_(checks),
        pinned_(pinned_objects(loop.body())),
        is_cooperative_(find_trait(loop.body(), kBarrier | kWarpExchange | kOwnBlock) != nullptr) {}

  std::vector<Window> plan() {
    for (const Access* access : loop_.accesses())
      if (can_hold(*access) && access->reads && !join(*access)) windows_.push_back({{{access, 0}}});
    for (const Access* access : loop_.accesses())
      if (can_hold(*access) && !access->reads) join(*access);
    if (windows_.empty())
      refuse(loop_.facts().node->line, "the loop has no load whose address is known some iterations earlier");

    std::erase_if(windows_, [&](const Window& window) {
      IterationChecks trial = checks_;
      if (!check(window, trial)) return true;
      for (const NodePtr& condition : trial.conditions()) checks_.add(condition);
      return false;
    });
    if (windows_.empty())
      refuse(obstacle_->line,
             fmt::format("the store to '{}' may be to what a later iteration loads", name_of(*obstacle_)));
    for (Window& window : windows_) {
      const int least = std::ranges::min(window.members, {}, &Window::Member::offset).offset;
      for (Window::Member& member : window.members) member.offset -= least;
    }
    return windows_;
  }

 private:
  bool can_hold(const Access& access) const {
    const LoopSite* site = loop_.site_of(access);
    if (!site || (access.space != Space::kGlobal && access.space != Space::kUnknown) || loop_.is_in_inner_loop(access))
      return false;
    const NodePtr& object = site->user->target();
    const bool is_plain_store = site->user->is(Kind::kAssign) && has_text(site->user) && access.type->is_arithmetic();
    if (access.writes && (!is_plain_store || is_cooperative_)) return false;
    const auto is_unsafe = [](const NodePtr& part) { return fetches_texture(part); };
    const bool is_known = site->guards && std::ranges::none_of(*site->guards, is_unsafe) && !is_unsafe(site->address);
    return (is_known || !access.reads) && can_be_copied(object, pinned_) && access.type->bytes <= kLargestElement &&
           effects_of(site->address).reads.contains(loop_.trip().get());
  }

  // In iterations, if `access` reaches in one what `anchor` does that many later.
  std::optional<int> distance(const Access& anchor, const Access& access, int most) const {
    const std::optional<Index> stride = loop_.stride_of(anchor);
    for (int offset = -most; offset <= most; ++offset) {
      if ((offset == 0 || stride) && access.address == anchor.address + stride.value_or(0) * offset) return offset;
    }
    return std::nullopt;
  }

  bool join(const Access& access) {
    for (Window& window : windows_) {
      const Access& anchor = *window.members.front().access;
      const std::optional<int> offset = distance(anchor, access, kFurthestMember);
      if (!offset || declare(*assignable(anchor.type)) != declare(*assignable(access.type)) ||
          !can_compare(anchor, access))
        continue;
      window.members.push_back({&access, *offset});
      return true;
    }
    return false;
  }

  // Equal indices may still be other addresses, where one has wrapped around.
  bool may_differ(const Access& anchor, const Access& access) const {
    const NodePtr& one = loop_.site_of(anchor)->address;
    const NodePtr& other = loop_.site_of(access)->address;
    return !same_expression(one, other) &&
           (may_wrap_around(one) || may_wrap_around(other) || effects_of(one).reads != effects_of(other).reads);
  }

  bool has_corners(const Access& access) const {
    return loop_.corners_of(access, build::constant(0), build::constant(0)).has_value();
  }

  bool can_compare(const Access& anchor, const Access& access) const {
    return !may_differ(anchor, access) || (!is_cooperative_ && has_corners(anchor) && has_corners(access));
  }

  bool check(const Window& window, IterationChecks& checks) {
    const Access& anchor = *window.members.front().access;
    for (const auto& [access, offset] : window.members) {
      obstacle_ = access;
      if (may_differ(anchor, *access)) checks.keep_together(anchor, *access, offset);
      const std::optional<Index> stride = loop_.stride_of(*access);
      if (access->writes &&
          !(stride && (steps_past(*stride, access->type->bytes) || checks.keep_iterations_apart({access}))))
        return false;
      if (access->reads && !check_stores(window, *access, checks)) return false;
    }
    return true;
  }

  bool check_stores(const Window& window, const Access& load, IterationChecks& checks) {
    for (const Access& store : loop_.analysis().accesses) {
      if (!store.writes || !may_alias(load, store) ||
          std::ranges::count(window.members, &store, &Window::Member::access) > 0)
        continue;
      obstacle_ = &store;
      if (store.is_in_loop(loop_.number()) ? !check_store(load, store, checks) : may_arrive_in_loop(load, store))
        return false;
    }
    return true;
  }

  // Another thread's store before the loop shows only after a barrier, which may be the loop's. A warp's
  // barrier meets those in other places too, so its lanes may store anywhere.
  bool may_arrive_in_loop(const Access& load, const Access& store) const {
    const auto repeats = [&](const Control& control) { return control.loop >= 0 && store.is_in_loop(control.loop); };
    if (find_warp_barrier(loop_.body())) return true;
    return is_cooperative_ && (&store < &load || std::ranges::any_of(loop_.facts().context, repeats));
  }

  bool check_store(const Access& load, const Access& store, IterationChecks& checks) const {
    // A thread checks only its own addresses, and all must come to the same answer.
    const auto is_uniform = [&](const Access& each) {
      return each.address.dependence().is_same_in_block() && !loop_.is_in_inner_loop(each);
    };
    if (is_cooperative_ && !(is_uniform(load) && is_uniform(store))) return false;
    const std::optional<Index> stride = loop_.stride_of(load);
    if (!stride || stride != loop_.stride_of(store) || loop_.is_in_inner_loop(store))
      return checks.keep_apart({&load}, {&store});
    if (distance(load, store, batch_ - 1).value_or(-1) >= 0) return false;
    // The members of an element, or elements that other iterations own.
    const std::optional<std::int64_t> gap = (store.address - load.address).constant();
    if (const std::optional<std::int64_t> step = stride->constant();
        gap && step && loop_.site_of(store) && !may_differ(load, store)) {
      for (int ahead = 0; ahead < batch_; ++ahead)
        if (*gap - ahead * *step < load.type->bytes && ahead * *step - *gap < store.type->bytes) return false;
      return true;
    }
    return checks.keep_ahead(load, store, last_);
  }

  const NumberedLoop& loop_;
  int batch_;
  NodePtr last_;  // of a batch's iterations
  IterationChecks& checks_;
  std::set<const Node*> pinned_;
  bool is_cooperative_;
  std::vector<Window> windows_;
  const Access* obstacle_ = nullptr;  // of the last window that was checked
};

}  // namespace

int Window::largest_offset() const { return std::ranges::max(members, {}, &Member::offset).offset; }

std::vector<Window> plan_windows(const NumberedLoop& loop, const NodePtr& batch, IterationChecks& checks) {
  return Planner(loop, batch, checks).plan();
}

}  // namespace autotune::rewriter
