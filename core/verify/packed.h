// Addressing for `verify`, which shares none with the converter: boxes packed in C order, found by
// division and remainder.
#pragma once

#include "core/array/shape.h"

#include <functional>

namespace dicer {

Shape unravel(int64_t number, const Shape& shape);
int64_t ravel(const Shape& point, const Box& box);

// The common part of two boxes; empty along some axis if there is none.
Box overlap(const Box& a, const Box& b);

// Tile `number`, in C order, of those that cover `box` from its corner.
Box nth_tile(const Box& box, const Shape& tile, int64_t number);
int64_t tile_count(const Box& box, const Shape& tile);

// Visits the elements that both boxes hold, in runs: a position in each box, and a length.
using VisitRun = std::function<void(int64_t in_a, int64_t in_b, int64_t count)>;
void for_each_common_run(const Box& a, const Box& b, const VisitRun& visit);

void copy_overlap(const Box& from_box, ConstBytes from, const Box& to_box, Bytes to,
                  int64_t element_bytes);

// Fills `part`, which is not empty and lies in `to_box`, from elements that are `strides` bytes
// apart.
void copy_into(const std::byte* from, const Shape& strides, const Box& part, const Box& to_box,
               Bytes to, int64_t element_bytes);

// Fills `to`, of `shape`, from elements that lie `strides` bytes apart.
void copy_strided(const std::byte* from, const Shape& strides, const Shape& shape, Bytes to,
                  int64_t element_bytes);

// Whether all of `chunk`, which holds `box`, is `fill` where it lies past the end of `array`.
bool padding_holds(const Box& box, ConstBytes chunk, const Box& array, ConstBytes fill);

// How many of the elements have other bits than `value`.
int64_t count_unlike(ConstBytes elements, ConstBytes value);

void repeat_value(ConstBytes value, Bytes out);
void reverse_words(Bytes words, int64_t word_bytes);

} // namespace dicer
