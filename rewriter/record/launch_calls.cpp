#include "rewriter/record/launch_calls.h"

#include <ranges>
#include <vector>

#include "rewriter/frontend/code_text.h"
#include "rewriter/tree/new_names.h"

namespace autotune::rewriter {
namespace {

constexpr std::size_t kSettings = 4;

// As positions among the tokens.
struct Call {
  std::size_t name = 0;
  std::size_t opening = 0;
  std::vector<std::size_t> ends;  // the comma or the parenthesis after each setting
};

bool is_declared_at(const CodeText& code, std::size_t name) {
  while (code[name - 1] == "::") name -= code.is_word(name - 2) && code[name - 2] != "void" ? 2 : 1;
  return code[name - 1] == "void";
}

std::vector<Call> calls_in(const CodeText& code, const std::string& launcher) {
  std::vector<Call> calls;
  for (std::size_t name = 0; name < code.size(); ++name) {
    if (code[name] != launcher || is_declared_at(code, name)) continue;
    Call call{name, code[name + 1] == "<" ? code.closing_of(name + 1) + 1 : name + 1};
    if (code[call.opening] != "(") continue;
    const std::size_t closing = code.closing_of(call.opening);
    for (std::size_t at = call.opening + 1; at <= closing && at < code.size() && call.ends.size() < kSettings; ++at) {
      if (code[at] == "," || at == closing) call.ends.push_back(at);
      if (code[at] == "(" || code[at] == "[" || code[at] == "{") at = code.closing_of(at);
      // Template arguments, as in `blocks<4, 2>(n)`, and not two comparisons.
      const std::size_t angle = code[at] == "<" ? code.closing_of(at) : closing;
      if (angle < closing && code.end_of(at - 1) == code.begin_of(at) && !is_word_letter(code[angle + 1].front()))
        at = angle;
    }
    if (call.ends.size() == kSettings) calls.push_back(call);
  }
  return calls;
}

}  // namespace

std::string kernel_of_launcher(std::string_view launcher) {
  return std::string(launcher.substr(0, launcher.rfind("_launch")));
}

std::string with_launches(std::string text, const std::string& launcher, const std::string& kernel) {
  // From the last, since one may lie in the arguments of another.
  for (std::size_t limit = text.size(); text.find(launcher) < limit;) {
    const std::string old = text;
    const CodeText code(old);
    std::vector<Call> calls = calls_in(code, launcher);
    std::erase_if(calls, [&](const Call& call) { return code.begin_of(call.name) >= limit; });
    if (calls.empty()) break;
    const auto& [name, opening, ends] = calls.back();
    std::size_t last = kSettings - 1;
    while (last > 1 && ends[last] == ends[last - 1] + 2 && code[ends[last] - 1] == "0") --last;
    std::size_t end = code.end_of(ends.back());
    const bool has_arguments = code[ends.back()] == ",";
    if (has_arguments && code.begin_of(ends.back() + 1) == end + 1 && text[end] == ' ') ++end;
    text.replace(code.begin_of(ends[last]), end - code.begin_of(ends[last]), has_arguments ? ">>>(" : ">>>()");
    text.replace(code.begin_of(opening), 1, "<<<");
    limit = code.begin_of(name);
    text.replace(limit, launcher.size(), kernel);
  }
  return text;
}

std::string last_launched(std::string_view text) {
  const CodeText code(text);
  std::size_t at = code.size();
  while (at > 0 && (code[at] != "<<" || code[at + 1] != "<")) --at;
  while (at > 0 && code[at - 1] != ";" && code[at - 1] != "}" && code[at - 1] != "{" && code[at - 1] != "endif") --at;
  return at > 0 && code.is_word(at) ? std::string(code[at]) : "";
}

std::string without_lambda_mark(std::string text, const std::string& mark) {
  const std::string old = text;
  const CodeText code(old);
  for (std::size_t name = code.size(); name-- > 0;) {
    if (code[name] != mark) continue;
    const std::size_t opening = code[name + 1] == "<" ? code.closing_of(name + 1) + 1 : name + 1;
    const std::size_t closing = code.closing_of(opening);
    if (code[opening] != "(" || code[opening + 1] != "[" || closing == code.size()) continue;
    std::size_t body = opening + 1;
    for (; body < closing && code[body] != "{"; ++body)
      if (code[body] == "[" || code[body] == "(") body = code.closing_of(body);
    if (body >= closing) continue;
    std::size_t first = name;
    while (code[first - 1] == "::") first -= code.is_word(first - 2) && code[first - 3] == "::" ? 2 : 1;
    const std::size_t end = code.end_of(code.closing_of(body));
    text.erase(end, code.end_of(closing) - end);
    text.erase(code.begin_of(first), code.end_of(opening) - code.begin_of(first));
  }
  return text;
}

std::string with_calls_renamed(std::string text, const std::string& launcher, const std::string& other) {
  const std::string old = text;
  const CodeText code(old);
  const std::vector<Call> calls = calls_in(code, launcher);
  for (const Call& call : std::views::reverse(calls)) text.replace(code.begin_of(call.name), launcher.size(), other);
  return text;
}

}  // namespace autotune::rewriter
