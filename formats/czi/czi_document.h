// A CZI file whose directory, XML and attachments have been read.
#pragma once

#include "core/dataset/description.h"
#include "core/dataset/entry.h"
#include "formats/czi/czi_images.h"
#include "formats/czi/czi_xml.h"

#include <memory>
#include <string>
#include <vector>

namespace dicer::czi {

struct Document {
    std::shared_ptr<const File> file;
    bool is_embedded = false; // in an attachment of another
    FileHeader header;
    Directory directory;
    std::vector<Image> images; // there is at least one
    Bounds bounds;             // of all of them
    ByteRange xml;
    DocumentFacts facts;
    ByteRange attachment_entries;
    std::vector<Attachment> attachments;
    Description shared; // what holds for every image

    int64_t held_bytes() const;
};

Document read_document(std::shared_ptr<const File> file, bool lenient);
// For an attachment that is a CZI file of its own.
Document read_embedded_document(const Document& outer, const Attachment& attachment, bool lenient);

enum class AttachmentKind { thumbnail, slide_photo, metadata, unknown };
AttachmentKind kind_of(const Attachment& attachment);
// Under which the record has it, if it is metadata.
std::string record_key(const Attachment& attachment);

// Null if the XML says nothing of it.
const SceneFacts* scene_facts(const Document& document, const Image& image);

// One for each image, in their order. Their ids begin with `prefix`.
std::vector<Entry> image_entries(const Document& document, std::string_view prefix);
Entry photo_entry(const Attachment& attachment);

} // namespace dicer::czi
