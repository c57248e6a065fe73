#pragma once

#include <functional>
#include <iterator>
#include <list>
#include <vector>

namespace autotune::rewriter {

// As std::ranges::stable_sort, which in libstdc++ 12 calls a function that Clang warns of as deprecated.
template <class Item, class Key, class Order = std::less<>>
void sort_stably(std::vector<Item>& items, Key key, Order order = {}) {
  std::list<Item> list(std::move_iterator(items.begin()), std::move_iterator(items.end()));
  list.sort(
      [&](const Item& left, const Item& right) { return order(std::invoke(key, left), std::invoke(key, right)); });
  items.assign(std::move_iterator(list.begin()), std::move_iterator(list.end()));
}

}  // namespace autotune::rewriter
