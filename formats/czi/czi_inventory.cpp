#include "formats/czi/czi_inventory.h"

#include "core/array/value.h"
#include "core/dataset/pieces/piece_coverage.h"

#include <algorithm>
#include <set>

namespace dicer::czi {
namespace {

class Stocktaking {
public:
    Stocktaking(const Document& document, Inventory& inventory)
        : document_(document), file_(*document.file), inventory_(inventory), ledger_(file_) {}

    void take(const std::vector<ImageRequest>& proved) {
        std::set<size_t> compared;
        for (const ImageRequest& request : proved) {
            subtract_image(request, compared.size());
            compared.insert(request.image);
        }
        for (size_t n = 0; n < document_.images.size(); ++n) {
            subtract_unread(document_.images[n].reduced);
            if (!compared.contains(n)) {
                subtract_unread(document_.images[n].subblocks);
            }
        }
        subtract_lists();
        subtract_xml();
        for (const Attachment& attachment : document_.attachments) {
            subtract_attachment(attachment);
        }
        subtract_superseded();
        ledger_.report(inventory_);
    }

private:
    // Room in a segment that its contents do not use.
    void subtract_spare(int64_t start, int64_t end) {
        const ByteRange spare{start, std::min(end, file_.size()) - start};
        if (spare.size > 0 && !has_leftovers_ && without_zeros(file_, spare).size > 0) {
            has_leftovers_ = true;
            inventory_.add_note("leftovers of edits, such as the " + range_text(file_, spare));
        }
        ledger_.subtract(spare);
    }

    // Of a segment whose body has `fixed_bytes` of fields, and later `contents`.
    void subtract_segment(int64_t position, int64_t fixed_bytes, ByteRange contents) {
        const auto segment = segment_at(file_, position);
        if (!segment) {
            return;
        }
        ledger_.subtract({position, segment_header_bytes + fixed_bytes});
        subtract_spare(segment->body.offset + fixed_bytes, contents.offset);
        ledger_.subtract(contents);
        subtract_spare(contents.end(), segment->body.end());
    }

    void subtract_image(const ImageRequest& request, size_t array) {
        const CziArray opened = read_array(document_, request);
        subtract_pieces(*opened.pieces, ledger_, inventory_);
        if (const Metadata& own = opened.description.metadata;
            own && !inventory_.held.lacks(array, *own).empty()) {
            inventory_.add_data("the places of the tiles of " + file_.name());
        }
        for (const uint32_t n : document_.images[request.image].subblocks) {
            subtract_around_pixels(document_.directory.subblocks[n]);
        }
    }

    void subtract_around_pixels(const Subblock& subblock) {
        constexpr int64_t longest_zstd1_header = 3;
        const SubblockParts parts = read_subblock_parts(file_, subblock.position);
        ledger_.subtract({subblock.position, parts.entry.end() - subblock.position});
        subtract_spare(parts.entry.end(), parts.xml.offset);
        if (!has_tags_ && (parts.xml.size > MiB || !says_nothing(bytes_in(file_, parts.xml)))) {
            has_tags_ = true;
            inventory_.add_note("the tags of each subblock of " + file_.name() +
                                ", such as its time and stage position");
        }
        ledger_.subtract(parts.xml);
        if (document_.directory.outline_of(subblock).compression == zstd1) {
            ledger_.subtract({parts.pixels.offset, longest_zstd1_header});
        }
        if (parts.attachment.size > 0) {
            inventory_.add_data("the masks or other attachments of the subblocks of " +
                                file_.name());
        }
        ledger_.subtract(parts.attachment);
        subtract_spare(parts.attachment.end(), parts.end);
    }

    // Those of a pyramid, or of an image that is listed as left out.
    void subtract_unread(const std::vector<uint32_t>& subblocks) {
        for (const uint32_t n : subblocks) {
            const int64_t position = document_.directory.subblocks[n].position;
            const SubblockParts parts = read_subblock_parts(file_, position);
            ledger_.subtract({position, parts.attachment.end() - position});
            subtract_spare(parts.attachment.end(), parts.end);
        }
    }

    void subtract_lists() {
        constexpr int64_t count_bytes = 4;
        const FileHeader& header = document_.header;
        subtract_segment(0, FileHeader::used_bytes,
                         {segment_header_bytes + FileHeader::used_bytes, 0});
        if (document_.directory.entries.offset > 0) {
            subtract_segment(header.directory, count_bytes, document_.directory.entries);
        }
        if (document_.attachment_entries.offset > 0) {
            subtract_segment(header.attachment_directory, count_bytes,
                             document_.attachment_entries);
        }
    }

    void subtract_xml() {
        constexpr int64_t sizes_bytes = 8;
        if (document_.xml.offset == 0) {
            return;
        }
        subtract_segment(document_.header.metadata, sizes_bytes, document_.xml);
        if (document_.xml.size > 0 &&
            !inventory_.held.has(0, {"czi_xml"}, bytes_in(file_, document_.xml))) {
            inventory_.add_note("the XML metadata of " + file_.name());
        }
    }

    bool is_held(const Attachment& attachment) const {
        return attachment.data.size <= max_metadata_bytes &&
               inventory_.held.has(0, {"czi_attachments_hex", record_key(attachment)},
                                   hex_text(bytes_of(bytes_in(file_, attachment.data))));
    }

    void subtract_attachment(const Attachment& attachment) {
        subtract_segment(attachment.position, Attachment::header_bytes, attachment.data);
        const std::string what = fmt::format("the attachment {} ({}) of {}", attachment.name,
                                             attachment.type, file_.name());
        const AttachmentKind kind = kind_of(attachment);
        if (kind == AttachmentKind::metadata && !is_held(attachment)) {
            inventory_.add_note(what);
        } else if (kind == AttachmentKind::unknown) {
            inventory_.add_data(what);
        }
    }

    // A subblock or an attachment that no directory lists is not among these.
    void subtract_superseded() {
        for_each_segment(file_, [&](const Segment& segment) {
            const ByteRange header{segment.position, segment_header_bytes};
            const bool is_replaceable = segment.id == deleted_id || segment.id == metadata_id ||
                                        segment.id == directory_id ||
                                        segment.id == attachment_directory_id;
            if (is_replaceable && !ledger_.is_subtracted(header)) {
                ledger_.subtract(header);
                subtract_spare(segment.body.offset, segment.body.end());
            }
        });
    }

    const Document& document_;
    const File& file_;
    Inventory& inventory_;
    ByteLedger ledger_;
    bool has_leftovers_ = false;
    bool has_tags_ = false;
};

} // namespace

void take_czi_inventory(const Document& document, const std::vector<ImageRequest>& proved,
                        Inventory& inventory) {
    Stocktaking(document, inventory).take(proved);
}

} // namespace dicer::czi
