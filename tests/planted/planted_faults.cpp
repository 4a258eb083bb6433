// Wrappers around the converter's stages. Each is faulty if DICER_PLANTED_FAULT has its name, and
// then leaves a file called `fired`. If a signature changes, the link fails: `nm` gives the new
// name.
#include "core/codec/encode.h"
#include "core/codec/unfilter.h"
#include "core/kernels/cast.h"
#include "core/kernels/indexed.h"
#include "core/kernels/reduce.h"
#include "core/kernels/shuffle.h"
#include "core/kernels/unions.h"
#include "core/pipeline/adaptors.h"
#include "core/pipeline/flat_io.h"
#include "core/pipeline/run.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string_view>
#include <utility>

// Declares real_NAME, which is dicer's function, and planted_NAME, which its callers get.
#define WRAP(name, symbol)                                                                         \
    decltype(name) real_##name asm("__real_" symbol);                                              \
    decltype(name) planted_##name asm("__wrap_" symbol)

namespace dicer {
namespace {

bool fires(std::string_view fault) {
    const char* chosen = std::getenv("DICER_PLANTED_FAULT"); // NOLINT(concurrency-mt-unsafe)
    return chosen != nullptr && fault == chosen && std::ofstream("fired").good();
}

// Unlike a flipped bit, a second one does not undo it.
void spoil(std::string_view fault, std::byte* byte) {
    if (fires(fault)) {
        *byte = static_cast<std::byte>(std::to_integer<unsigned>(*byte) + 1);
    }
}

class FaultySink : public Sink {
public:
    explicit FaultySink(Sink& sink) : sink_(sink) {}

    Write place(const ChunkId& id, ConstBytes encoded) override {
        ChunkId claimed = id;
        if (fires("placing")) { // the test's grid is square
            std::swap(claimed.box.origin[1], claimed.box.origin[2]);
        }
        return [write = sink_.place(claimed, encoded)](ConstBytes bytes) {
            Value written(bytes.begin(), bytes.end());
            if (!written.empty()) {
                spoil("writing", written.data());
            }
            if (write) {
                write(written);
            }
        };
    }
    void finish_level(size_t level, const ArrayInfo& info) override {
        sink_.finish_level(level, info);
    }
    Source reopen(size_t level) override { return sink_.reopen(level); }

private:
    Sink& sink_;
};

} // namespace

// Reading

WRAP(flat_source, "_ZN5dicer11flat_sourceENS_9ArrayInfoESt8functionIFvlSt4spanISt4byteLm18446744073"
                  "709551615EEEENS_6LayoutEb");
Source planted_flat_source(ArrayInfo info, ReadAt read_at, Layout layout, bool big_endian) {
    if (fires("row padding")) {
        layout.strides[info.rank() - 2] -= info.type.bytes;
    }
    const auto faulty = [read = std::move(read_at)](int64_t offset, Bytes out) {
        read(offset, out);
        spoil("reading", out.data());
    };
    return real_flat_source(std::move(info), faulty, std::move(layout), big_endian);
}

WRAP(swap_bytes, "_ZN5dicer10swap_bytesESt4spanISt4byteLm18446744073709551615EEl");
void planted_swap_bytes(Bytes words, int64_t word_bytes) {
    real_swap_bytes(words, word_bytes > 1 && fires("byte swap") ? 1 : word_bytes);
}

// Unfiltering

WRAP(unshuffle, "_ZN5dicer9unshuffleESt4spanIKSt4byteLm18446744073709551615EEmS0_IS1_Lm1844674407"
                "3709551615EE");
size_t planted_unshuffle(ConstBytes in, size_t width, Bytes out) {
    const size_t size = real_unshuffle(in, width, out);
    spoil("unshuffle", out.data());
    return size;
}

WRAP(unshuffle_bits,
     "_ZN5dicer14unshuffle_bitsESt4spanIKSt4byteLm18446744073709551615EEmS0_IS1_Lm1844"
     "6744073709551615EES4_");
void planted_unshuffle_bits(ConstBytes in, size_t width, Bytes scratch, Bytes out) {
    real_unshuffle_bits(in, width, scratch, out);
    spoil("unshuffle bits", out.data());
}

WRAP(undo_delta, "_ZN5dicer10undo_deltaERKNS_6FilterESt4spanISt4byteLm18446744073709551615EE");
size_t planted_undo_delta(const Filter& filter, Bytes elements) {
    spoil("undo delta", elements.data());
    return real_undo_delta(filter, elements);
}

WRAP(unpack_bits, "_ZN5dicer11unpack_bitsESt4spanIKSt4byteLm18446744073709551615EES0_IS1_Lm"
                  "18446744073709551615EE");
size_t planted_unpack_bits(ConstBytes in, Bytes out) {
    const size_t size = real_unpack_bits(in, out);
    if (fires("unpack bits")) {
        std::ranges::reverse(out.first(size));
    }
    return size;
}

// Source options

WRAP(follow_recipe, "_ZN5dicer13follow_recipeENS_6SourceERKNS_6RecipeE");
Source planted_follow_recipe(Source inner, const Recipe& recipe) {
    Recipe followed = recipe;
    if (fires("select")) {
        --followed.select.back().start;
    }
    if (fires("order")) { // the test's last two axes are equally long
        std::swap(followed.order.back(), followed.order[followed.order.size() - 2]);
    }
    spoil("pad-to", followed.fill.data());
    return real_follow_recipe(std::move(inner), followed);
}

WRAP(cast_elements,
     "_ZN5dicer13cast_elementsERKNS_11ElementTypeESt4spanIKSt4byteLm184467440737095516"
     "15EES2_S3_IS4_Lm18446744073709551615EE");
std::optional<int64_t> planted_cast_elements(const ElementType& from, ConstBytes source,
                                             const ElementType& to, Bytes target) {
    const auto changed = real_cast_elements(from, source, to, target);
    spoil("astype", target.data());
    return changed;
}

WRAP(mark_missing,
     "_ZN5dicer12mark_missingERKNS_11ElementTypeESt4spanIKSt4byteLm1844674407370955161"
     "5EES6_S3_IS4_Lm18446744073709551615EE");
void planted_mark_missing(const ElementType& type, ConstBytes sentinel, ConstBytes values,
                          Bytes records) {
    real_mark_missing(type, sentinel, values, records);
    spoil("missing", records.data());
}

WRAP(fill_missing,
     "_ZN5dicer12fill_missingERKNS_11ElementTypeESt4spanIKSt4byteLm1844674407370955161"
     "5EEhS6_S3_IS4_Lm18446744073709551615EE");
std::optional<int64_t> planted_fill_missing(const ElementType& type, ConstBytes sentinel,
                                            uint8_t present, ConstBytes records, Bytes values) {
    const auto clash = real_fill_missing(type, sentinel, present, records, values);
    spoil("fill-missing", values.data());
    return clash;
}

// Unions and indices

WRAP(pack_union, "_ZN5dicer10pack_unionESt4spanIKSt4byteLm18446744073709551615EES0_IKNS_6ChoiceELm"
                 "18446744073709551615EElS0_IS1_Lm18446744073709551615EE");
std::optional<int64_t> planted_pack_union(ConstBytes tags, std::span<const Choice> choices,
                                          int64_t record_bytes, Bytes records) {
    const auto bad_tag = real_pack_union(tags, choices, record_bytes, records);
    spoil("pack union", records.data());
    return bad_tag;
}

WRAP(unpack_union,
     "_ZN5dicer12unpack_unionERKNS_5FieldESt4spanIKSt4byteLm18446744073709551615EElS3_"
     "IS4_Lm18446744073709551615EE");
void planted_unpack_union(const Field& field, ConstBytes records, int64_t record_bytes, Bytes out) {
    real_unpack_union(field, records, record_bytes, out);
    if (field.only_selector >= 0) {
        spoil("unpack union", out.data());
    }
}

WRAP(move_indexed,
     "_ZN5dicer12move_indexedERKSt6vectorIlSaIlEEmlRKNS_9BasicViewIKSt4byteEENS_9Posit"
     "ionsERKNS5_IS6_EESB_");
void planted_move_indexed(const Shape& shape, size_t axis, int64_t element_bytes,
                          const ConstView& source, Positions from, const View& target,
                          Positions to) {
    real_move_indexed(shape, axis, element_bytes, source, from, target, to);
    spoil("indexed move", target.data);
}

// Making chunks

WRAP(fill_elements,
     "_ZN5dicer13fill_elementsESt4spanISt4byteLm18446744073709551615EES0_IKS1_Lm184467"
     "44073709551615EE");
void planted_fill_elements(Bytes out, ConstBytes value) {
    real_fill_elements(out, value);
    spoil("chunk padding", &out.back());
}

WRAP(reduce_box, "_ZN5dicer10reduce_boxENS_6MethodERKSt6vectorIlSaIlEERKNS_11ElementTypeES5_RKNS_9"
                 "BasicViewIKSt4byteEES5_RKNS9_ISA_EE");
void planted_reduce_box(Method method, const Shape& factors, const ElementType& type,
                        const Shape& source_shape, const ConstView& source,
                        const Shape& target_shape, const View& target) {
    real_reduce_box(method, factors, type, source_shape, source, target_shape, target);
    spoil("reduce", target.data);
}

WRAP(shuffle_bytes,
     "_ZN5dicer13shuffle_bytesESt4spanIKSt4byteLm18446744073709551615EEmS0_IS1_Lm18446"
     "744073709551615EE");
void planted_shuffle_bytes(ConstBytes elements, size_t element_bytes, Bytes planes) {
    real_shuffle_bytes(elements, element_bytes, planes);
    spoil("shuffle", planes.data());
}

WRAP(shuffle_bits,
     "_ZN5dicer12shuffle_bitsESt4spanIKSt4byteLm18446744073709551615EES0_IS1_Lm1844674"
     "4073709551615EE");
void planted_shuffle_bits(ConstBytes bytes, Bytes planes) {
    real_shuffle_bits(bytes, planes);
    spoil("shuffle bits", planes.data());
}

// These are member functions, which get their object as a first argument.
void box_copy(BoxCopier* copier, const Shape& shape, const ConstView& source, const View& target);
WRAP(box_copy, "_ZN5dicer9BoxCopier4copyERKSt6vectorIlSaIlEERKNS_9BasicViewIKSt4byteEERKNS6_IS7_"
               "EE");
void planted_box_copy(BoxCopier* copier, const Shape& shape, const ConstView& source,
                      const View& target) {
    real_box_copy(copier, shape, source, target);
    spoil("scatter", target.data);
}

bool copy_shuffled(BoxCopier* copier, const Shape& shape, const ConstView& source,
                   const Shape& strides, Bytes planes);
WRAP(copy_shuffled, "_ZN5dicer9BoxCopier13copy_shuffledERKSt6vectorIlSaIlEERKNS_"
                    "9BasicViewIKSt4byteEES5_St4spanIS7_Lm18446744073709551615EE");
bool planted_copy_shuffled(BoxCopier* copier, const Shape& shape, const ConstView& source,
                           const Shape& strides, Bytes planes) {
    const bool is_done = real_copy_shuffled(copier, shape, source, strides, planes);
    spoil("scatter", planes.data());
    return is_done;
}

size_t encode_chunk(Encoder* encoder, ConstBytes chunk, const zstd::Distances& distances,
                    Bytes out);
WRAP(encode_chunk, "_ZN5dicer7Encoder6encodeESt4spanIKSt4byteLm18446744073709551615EERKSt5arrayIjLm"
                   "4EES1_IS2_Lm18446744073709551615EE");
size_t planted_encode_chunk(Encoder* encoder, ConstBytes chunk, const zstd::Distances& distances,
                            Bytes out) {
    Value encoded(chunk.begin(), chunk.end());
    spoil("encode", encoded.data()); // before the checksum, which therefore matches
    return real_encode_chunk(encoder, encoded, distances, out);
}

size_t encode_planes(Encoder* encoder, ConstBytes planes, const zstd::Distances& distances,
                     Bytes out);
WRAP(encode_planes,
     "_ZN5dicer7Encoder13encode_planesESt4spanIKSt4byteLm18446744073709551615EERKSt5arrayIjLm4EES1_"
     "IS2_Lm18446744073709551615EE");
size_t planted_encode_planes(Encoder* encoder, ConstBytes planes, const zstd::Distances& distances,
                             Bytes out) {
    Value encoded(planes.begin(), planes.end());
    spoil("encode", encoded.data());
    return real_encode_planes(encoder, encoded, distances, out);
}

// Placing and writing

WRAP(run_plan, "_ZN5dicer8run_planERKNS_4PlanERKNS_6SourceERNS_4SinkERKNSt10filesystem7__cxx114p"
               "athERNS_8ProgressE");
RunResult planted_run_plan(const Plan& plan, const Source& source, Sink& sink,
                           const Path& spill_folder, Progress& progress) {
    FaultySink faulty(sink);
    return real_run_plan(plan, source, faulty, spill_folder, progress);
}

} // namespace dicer
