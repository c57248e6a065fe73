// Output files that no ledger lists: an earlier version wrote them, or they were copied or checked out there.
#pragma once

#include "tuner/system/ledger.h"

namespace autotune::tuner {

// Lists what has the form of the tool's output as Ledger::kInherited, so that it may be set aside but is never removed.
// Captures among that become private.
void adopt_inherited_files(Ledger& ledger);

}  // namespace autotune::tuner
