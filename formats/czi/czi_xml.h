// What dicer takes from a file's XML. Lengths are in micrometres, and times in seconds.
#pragma once

#include "formats/czi/czi_directory.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace dicer::czi {

struct StagePosition {
    std::optional<double> x;
    std::optional<double> y;
    std::optional<double> z;
};

struct SceneFacts {
    std::string name;
    std::string well; // such as D/6
    StagePosition centre;
    StagePosition visited; // where the stage was sent, which for a mosaic may be any tile
};

struct ChannelFacts {
    std::string name;
    std::string colour;
};

struct DocumentFacts {
    Coordinates sizes{}; // 0 where none is stated
    std::array<double, dimension_letters.size()> steps{};
    std::optional<double> first_depth;
    std::vector<double> times;
    std::vector<ChannelFacts> channels;
    std::map<int32_t, SceneFacts> scenes;
};

// Empty if the XML is damaged.
std::optional<DocumentFacts> read_document_facts(const std::string& xml);

// The centre of a subblock, by its own XML.
StagePosition read_stage_position(const std::string& xml);
// Whether a subblock's XML says no more than how its attachment is laid out.
bool says_nothing(const std::string& xml);

} // namespace dicer::czi
