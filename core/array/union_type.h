// In memory, a union's element is a record: its payload slot, and then its selector byte.
#pragma once

#include "core/array/element_type.h"

#include <optional>

namespace dicer {

inline constexpr size_t max_members = 126;

Member missing_member();

// Takes missing, nothing, an element type or NxTYPE.
Member parse_member(std::string_view name);
Member tuple_member(const ElementType& part, int64_t count);

// A union's members, or a plain type as the only one.
std::vector<Member> members_of(const ElementType& type);

// Drops repeats, and puts the members in Julia's order, which gives them their selectors.
ElementType union_of(std::vector<Member> members);

inline int64_t payload_bytes(const ElementType& type) { return type.bytes - 1; }

// The bytes of an element in a packed array, where a union's selectors lie apart.
inline int64_t slot_bytes(const ElementType& type) {
    return is_union(type) ? payload_bytes(type) : type.bytes;
}
// The type of a member's value, or of each of a tuple's.
inline ElementType part_type(const Member& member) { return {member.kind, member.part_bytes}; }

std::optional<std::uint8_t> selector_of(const ElementType& type, std::string_view name);

// What one value of a list of tags stands for: a singleton, or the element of one of the inputs,
// which is itself a union if it has several members.
struct Alternative {
    std::vector<Member> members;
    std::optional<size_t> input;
};

ElementType union_of(const std::vector<Alternative>& alternatives);

// One alternative for each selector of a union whose payloads are all in one input.
std::vector<Alternative> stored_alternatives(const ElementType& type);

} // namespace dicer
