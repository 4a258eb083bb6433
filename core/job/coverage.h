#pragma once

#include "core/dataset/inventory.h"
#include "core/verify/verify.h"

namespace dicer {

// What an output holds of its source beyond the values, gathered as their arrays are compared.
class Coverage {
public:
    // Without `takes_inventory`, it lists only what the readers have noted.
    explicit Coverage(bool takes_inventory) : takes_inventory_(takes_inventory) {}

    // Once for each of the source's arrays.
    void add_source(const Description& source);
    // `expected` is what the output should hold of the `number`-th. `label` starts its findings.
    void add_output(size_t number, const Description& expected, const Description& output,
                    const std::string& label);

    // The output has the source's rows, columns, wells, fields and acquisitions.
    void add_proved_map();

    // Fills in what is not covered and not kept, and adds the calibration that is lost.
    void report(Verdict& verdict) const;
    // What fails a proof even if the output holds every byte of the source.
    const std::vector<std::string>& uncertain() const { return uncertain_; }

private:
    bool takes_inventory_;
    std::vector<std::string> not_covered_;
    std::vector<std::string> uncertain_;
    bool has_output_ = false;
    std::set<std::string> noted_;
    std::vector<TakeInventory> inventories_;
    HeldMetadata held_;
    Metadata last_shared_;
    std::vector<std::string> calibration_;
};

// What an output of --split records of the axis that it lacks.
Metadata split_record(const Axis& axis, int64_t index);

} // namespace dicer
