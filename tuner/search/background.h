#pragma once

#include <functional>
#include <future>
#include <thread>
#include <utility>

#include "tuner/search/cancellable.h"
#include "tuner/system/clock.h"

namespace autotune::tuner {

// Work on a thread of its own, which is called off when this ends.
template <class Result>
class Background {
 public:
  explicit Background(std::function<Result()> work) {
    std::packaged_task<Result()> task(std::move(work));
    result_ = task.get_future();
    thread_ = std::jthread([task = std::move(task)](const std::stop_token& stop) mutable {
      const Cancellable working(stop);
      task();
    });
  }

  bool ends_within(Seconds patience) const { return result_.wait_for(patience) == std::future_status::ready; }
  // Waits for it, and throws what the work threw.
  const Result& result() const { return result_.get(); }

 private:
  std::shared_future<Result> result_;
  std::jthread thread_;
};

}  // namespace autotune::tuner
