// jxrlib trusts its input: a flipped bit can fail an assertion in it, or send it past a table. Two
// of the functions that it calls are defined here too, and the dynamic linker prefers them. They
// turn such a stream into `Damage`.
#pragma once

namespace dicer {

// Marks the thread as running jxrlib's code.
struct InJxrlib {
    InJxrlib();
    InJxrlib(const InJxrlib&) = delete;
    InJxrlib& operator=(const InJxrlib&) = delete;
    ~InJxrlib();
};

} // namespace dicer
