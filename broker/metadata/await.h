#pragma once

#include <future>
#include <tuple>
#include <type_traits>
#include <utility>

#include "broker/metadata/store.h"

namespace baton::broker {
namespace detail {

template <typename Method>
struct Outcome;

template <typename Last>
struct Received;

template <typename T>
struct Received<Callback<T>> : std::type_identity<T> {};

template <typename Object, typename... Parameters>
struct Outcome<void (Object::*)(Parameters...)>
    : Received<std::tuple_element_t<sizeof...(Parameters) - 1, std::tuple<Parameters...>>> {};

template <typename Object, typename... Parameters>
struct Outcome<void (Object::*)(Parameters...) const> : Outcome<void (Object::*)(Parameters...)> {};

}  // namespace detail

// Calls an asynchronous method and blocks for its outcome: `await(store, &MetadataStore::read, "topics/")`.
// For the main thread, and for the tasks that Executors allows to wait.
template <typename Object, typename Method, typename... Arguments>
auto await(Object&& object, Method method, Arguments&&... arguments) {
  using T = typename detail::Outcome<Method>::type;
  std::promise<T> promise;
  std::future<T> outcome = promise.get_future();
  (object.*method)(std::forward<Arguments>(arguments)...,
                   [promise = std::move(promise)](T value) mutable { promise.set_value(std::move(value)); });
  return outcome.get();
}

// The entry with exactly this key, if there is one. Blocks.
inline Result<std::optional<Entry>> read_entry(MetadataStore& store, const std::string& key) {
  BATON_ASSIGN(Entries found, await(store, &MetadataStore::read, key));
  if (found.entries.empty() || found.entries.front().key != key) return std::nullopt;
  return std::move(found.entries.front());
}

}  // namespace baton::broker
