#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

namespace baton {

// An amount of something that many share, such as memory. Thread-safe.
class Budget {
 public:
  explicit Budget(std::size_t limit) : limit_(limit) {}

  std::size_t limit() const { return limit_; }
  std::size_t used() const { return used_; }
  bool is_spent() const { return used_ >= limit_; }

 private:
  friend class Claim;

  const std::size_t limit_;
  std::atomic<std::size_t> used_ = 0;
};

// A part of a budget, which is given back on destruction. It starts as nothing.
class Claim {
 public:
  explicit Claim(std::shared_ptr<Budget> budget) : budget_(std::move(budget)) {}
  Claim(Claim&& other) noexcept
      : budget_(std::move(other.budget_)), amount_(std::exchange(other.amount_, 0)) {}
  ~Claim() { resize(0); }

  std::size_t amount() const { return amount_; }

  // Even past the limit.
  void resize(std::size_t amount) {
    // Unsigned arithmetic wraps around, so this subtracts too.
    if (amount != amount_) budget_->used_ += amount - std::exchange(amount_, amount);
  }

  // Changes nothing, and returns false, if the budget would pass its limit.
  bool try_resize(std::size_t amount) {
    std::size_t used = budget_->used_;
    do {
      if (used - amount_ + amount > budget_->limit_) return false;
    } while (!budget_->used_.compare_exchange_weak(used, used - amount_ + amount));
    amount_ = amount;
    return true;
  }

 private:
  std::shared_ptr<Budget> budget_;
  std::size_t amount_ = 0;
};

}  // namespace baton
