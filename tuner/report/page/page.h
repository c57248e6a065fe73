#pragma once

#include <string>

#include "tuner/report/page/html.h"
#include "tuner/report/report.h"

namespace autotune::tuner {

// report.html: one file, with no script and nothing to fetch.
std::string page_of(const Report& report);

std::string whole_page(const std::string& title, const std::string& legend, const Html& body);
Html diff_listing(const std::string& diff);

}  // namespace autotune::tuner
