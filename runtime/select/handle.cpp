// The public interface. No exception passes it.
#include <algorithm>

#include "runtime/driver.h"
#include "runtime/select/sessions.h"

namespace cuda_autotune::inline v1::detail {

namespace runtime = autotune::runtime;

struct Handle::State {
  explicit State(Description described) : description(std::move(described)) {}

  Selection selection() const { return settings.forced ? Selection::kVerified : settings.selection.value_or(wish); }
  runtime::Permission permission() const { return {selection(), allows_reordering}; }

  Call with_real_stream(const Call& call) const {
    const bool is_own = call.stream == nullptr && description.has_per_thread_streams;
    return {call.plans, is_own ? CU_STREAM_PER_THREAD : call.stream, call.arguments};
  }

  // A compiled original needs no session, so it runs whatever becomes of the library.
  runtime::Session* session_for_launch() {
    if (!description.cuda) return &sessions.current();
    if (selection() == Selection::kOff || description.variants.size() == 1) return nullptr;
    try {
      return &sessions.current();
    } catch (const runtime::Error&) {
      return nullptr;
    }
  }

  runtime::DeviceSpan symbol(const std::string& name, std::size_t bytes) {
    const auto& symbols = description.symbols;
    const auto found = std::ranges::find(symbols, name, &Description::Symbol::name);
    if (found == symbols.end()) {
      std::string names;
      for (const Description::Symbol& each : symbols) names += (names.empty() ? "" : ", ") + each.name;
      throw runtime::Error("the kernel uses no symbol '" + name + "'" + (names.empty() ? "" : ", only " + names));
    }
    const runtime::DeviceSpan whole = sessions.current().loaded().symbol(found - symbols.begin());
    if (bytes > whole.bytes)
      throw runtime::Error("'" + name + "' has " + std::to_string(whole.bytes) + " bytes, not " +
                           std::to_string(bytes));
    return whole.part(0, bytes);
  }

  template <class Work>
  Status status_of(const char* action, const Work& work) const {
    try {
      work();
      return {};
    } catch (const std::exception& error) {
      return {"cannot " + (action + description.name) + ": " + error.what()};
    }
  }

  const Description description;
  const runtime::Settings settings = runtime::Settings::from_environment(description);
  std::atomic<Selection> wish = Selection::kVerified;
  std::atomic<bool> allows_reordering = false;
  runtime::Sessions sessions{description, settings};
};

Handle::State& Handle::state() {
  State* known = state_.load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  auto fresh = std::make_unique<State>(describe_());
  return state_.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

void Handle::select(Selection selection) { state().wish = selection; }

void Handle::allow_reordering(bool allows) { state().allows_reordering = allows; }

Status Handle::launch(const Call& call) {
  State& own = state();
  return own.status_of("launch ", [&] {
    if (runtime::Session* session = own.session_for_launch()) {
      session->launch(own.with_real_stream(call), own.permission());
    } else {
      runtime::launch_compiled_original(own.description, call);
    }
  });
}

Status Handle::tune(const Call& call, const std::vector<Buffer>& buffers, const Budget& budget) {
  State& own = state();
  return own.status_of("tune ", [&] {
    if (!(budget.seconds > 0)) throw runtime::Error("the time budget must be positive");
    own.sessions.current().tune(own.with_real_stream(call), own.permission(), buffers, budget);
  });
}

Choice Handle::choice(const Call& call) {
  State& own = state();
  Choice original{own.description.variants.front().recipe};
  if (own.selection() == Selection::kOff) {
    original.reason = "selection is off" + (own.settings.mistake.empty() ? "" : ", because " + own.settings.mistake);
    return original;
  }
  try {
    return own.sessions.current().choice(call, own.permission());
  } catch (const runtime::Error& error) {
    original.reason = error.what();
    return original;
  }
}

Status Handle::set_symbol(const std::string& name, const void* from, std::size_t bytes) {
  State& own = state();
  return own.status_of("set a symbol of ", [&] { runtime::upload(own.symbol(name, bytes), from); });
}

Status Handle::get_symbol(const std::string& name, void* to, std::size_t bytes) {
  State& own = state();
  return own.status_of("get a symbol of ", [&] { runtime::download(to, own.symbol(name, bytes)); });
}

}  // namespace cuda_autotune::inline v1::detail
