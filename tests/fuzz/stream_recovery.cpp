#include "stream_recovery.h"

#include "core/job/stream/logged_frames.h"
#include "core/kernels/element_kernels.h"

namespace dicer {

void read_recovery_folder(const std::string& record, const std::string& log,
                          const std::string& diverted) {
    const Path path = recovery_folder_of("fuzzed.h5");
    create_directory(path);
    write_file(path / "record.json", bytes_of(record));
    write_file(path / "chunks-0", bytes_of(log));
    write_file(path / "diverted-0", bytes_of(diverted));
    const RecoveryFolder folder("fuzzed.h5");
    const auto& array = folder.record().array;
    if (!array || element_count(array->grid.chunk) * array->info.type.bytes > MiB) {
        return;
    }
    Progress unseen;
    const LoggedFrames logged(folder, 0, unseen);
    if (logged.end() > 0) {
        ElementKernels kernels;
        Value element = array->fill;
        const Box corner = whole(Shape(array->info.rank(), 1));
        logged.source(logged.end())
            .open(kernels)
            ->read(corner, {element.data(), packed_strides(corner.shape, array->info.type.bytes)});
    }
}

} // namespace dicer
