// Expected values in these tests come from the plain index arithmetic here.
#pragma once

#include "core/array/element_type.h"

#include <doctest/doctest.h>

#include <functional>
#include <random>

namespace dicer::test {

using Data = std::vector<std::byte>;

inline const ElementType uint16{Kind::unsigned_integer, 2};

class Random {
public:
    explicit Random(unsigned seed) : engine_(seed) {}

    int64_t between(int64_t least, int64_t most);
    template <class T> T pick(const std::vector<T>& choices) {
        return choices[static_cast<size_t>(between(0, std::ssize(choices) - 1))];
    }
    Data bytes(int64_t count);
    AxisOrder order(size_t rank);
    // Ragged extents whose product is at most `elements`.
    Shape shape(size_t rank, int64_t elements);
    // No extent is above the one in `shape`.
    Shape within(const Shape& shape);

private:
    std::mt19937_64 engine_;
};

// In C order.
void for_each_point(const Shape& shape, const std::function<void(const Shape&)>& visit);

// The position of a point among elements packed with the axes nested as `order` says.
int64_t position(const Shape& point, const Shape& shape, const AxisOrder& order);
int64_t position(const Shape& point, const Shape& shape);

// Runs `check` once with each instruction set that this CPU and this build have in common.
void on_each_vector_target(const std::function<void()>& check);

} // namespace dicer::test
