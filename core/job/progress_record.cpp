#include "core/job/progress_record.h"

#include "core/array/text.h"

namespace dicer {
namespace {

std::string job_key() { return join_keys(std::string(progress_folder), "job.json"); }

int64_t share_count(const Json& recorded) {
    return member(recorded, "shares").is_number_integer() ? recorded.at("shares").get<int64_t>()
                                                          : 0;
}

std::string tally_key(const Share& share, const std::string& array) {
    return join_keys(share_key(share, "chunks"), join_keys(array, "count"));
}

} // namespace

Json read_job(const Store& store) {
    const auto text = store.text(job_key(), max_metadata_bytes);
    return reading_json(store.name(job_key()), [&] { return text ? parse_json(*text) : Json(); });
}

void write_job(const Store& store, Json job, const Policy& policy) {
    job["version"] = progress_version;
    job["overwrite"] = policy.overwrite;
    job["shares"] = policy.share ? policy.share->count : 0;
    store.put(job_key(), bytes_of(json_text(job)));
    store.flush();
}

void write_no_job(const Store& store) {
    store.put(job_key(), bytes_of(json_text(Json())));
    store.flush();
}

void require_same_job(const Store& store, const Json& recorded, const Json& job,
                      const Policy& policy) {
    const std::string way_out =
        policy.is_shared() ? "remove it to start again" : "--overwrite starts again";
    if (member(recorded, "version") != progress_version) {
        fail("{} was begun by another release of dicer; finish it with that, or {}", store.name(""),
             way_out);
    }
    if (job.at("source").is_null() || member(recorded, "source").is_null()) {
        fail("{} cannot be resumed, as a stream cannot be read again; move it away, or choose "
             "another name",
             store.name(""));
    }
    if (member(recorded, "source") != job.at("source")) {
        fail("{} was begun from another source, or the source has changed since; {}",
             store.name(""), way_out);
    }
    if (member(recorded, "options") != job.at("options")) {
        fail("{} was begun with other options, or by a release that read the source otherwise; "
             "give the same ones, or {}",
             store.name(""), way_out);
    }
    if (recorded.contains("indexing") && recorded.at("indexing") != member(job, "indexing")) {
        fail("{} was begun with other indices, or another field; give the same ones, or {}",
             store.name(""), way_out);
    }
    if (policy.share && member(recorded, "shares") != policy.share->count) {
        fail("{} was not begun in {} shares; give the same --part K/N, or {}", store.name(""),
             policy.share->count, way_out);
    }
}

std::string share_key(const Share& share, std::string_view state) {
    return fmt::format("{}/{}.{}", progress_folder, share.number, state);
}

void require_all_shares(const Store& store, const Json& recorded) {
    constexpr size_t most_listed = 20;
    const int64_t count = share_count(recorded);
    if (count == 0) {
        fail("{} was not begun with --part, so there is nothing for --finish to complete",
             store.name(""));
    }
    std::vector<std::string> missing;
    for (int64_t number = 0; number < count && missing.size() <= most_listed; ++number) {
        if (!store.open(share_key({number, count}, "done"))) {
            missing.push_back(missing.size() < most_listed ? fmt::format("{}/{}", number, count)
                                                           : "...");
        }
    }
    if (!missing.empty()) {
        fail("{} cannot be finished while shares are missing; run --part {}", store.name(""),
             join(missing));
    }
}

void record_chunks(const Store& store, const Share& share, const std::string& array,
                   int64_t count) {
    store.put(tally_key(share, array), bytes_of(std::to_string(count)));
}

void require_chunks(const Store& store, const std::string& array, int64_t found) {
    int64_t written = 0;
    for (Share share{0, share_count(read_job(store))}; share.number < share.count; ++share.number) {
        written +=
            to_number<int64_t>(store.text(tally_key(share, array), KiB).value_or("")).value_or(0);
    }
    if (found < written) {
        fail("{} has {} of the {} chunk files that its shares wrote; run them again, or the "
             "conversion with --resume in place of --finish",
             store.name(array), found, written);
    }
}

} // namespace dicer
