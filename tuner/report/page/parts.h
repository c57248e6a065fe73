// The parts of the page. Each is empty if the report has nothing for it.
#pragma once

#include "tuner/report/page/html.h"

namespace autotune::tuner {

Html source_part(const Explanation& explanation);
Html findings_part(const Explanation& explanation);
Html banks_part(const Explanation& explanation);
Html variants_part(const Report& report);
Html limits_part(const Report& report);

extern const std::string_view kStyle;

}  // namespace autotune::tuner
