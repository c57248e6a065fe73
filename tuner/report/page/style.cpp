#include "tuner/report/page/parts.h"

namespace autotune::tuner {

const std::string_view kStyle = R"(
:root { color-scheme: light dark; --page: #fff; --panel: #f6f7f9; --rule: #d9dde3; --ink: #1c2128; --faint: #5b6470;
  --link: #0b5cad; --good: #1a7f45; --good-wash: #e2f5e8; --bad: #b93d12; --bad-wash: #fdeae1; --grey: #8b95a1;
  --other: #7aa7d6; --note-wash: #e6eef8; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14171c; --panel: #1d2128; --rule: #363c46; --ink: #e3e6ea; --faint: #9aa4b0; --link: #7db7f5;
    --good: #55c584; --good-wash: #173323; --bad: #f58d63; --bad-wash: #3c2218; --other: #4a77a8; --note-wash: #1e2c3d; }
}
* { box-sizing: border-box; }
body { max-width: 1100px; margin: 0 auto; padding: 24px 20px 60px; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word; }
h1, code, pre, .recipe, .number, .file { font-family: ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace; }
h1 { margin: 0; font-size: 24px; }
h2 { margin: 36px 0 12px; font-size: 19px; }
h3 { margin: 18px 0 6px; font-size: 15px; }
p { margin: 6px 0; }
a { color: var(--link); }
hr { margin: 12px 0; border: 0; border-top: 1px solid var(--rule); }
summary { margin: 6px 0; color: var(--link); cursor: pointer; }
.legend { color: var(--faint); font-size: 13px; }

#verdict { margin-top: 18px; padding: 16px 20px; border-left: 5px solid var(--grey); background: var(--panel); }
#verdict h2 { margin: 0 0 8px; font-size: 28px; }
#verdict.faster { border-color: var(--good); }
#verdict.faster h2 { color: var(--good); }

.warning { --accent: var(--bad); --wash: var(--bad-wash); }
.note { --accent: var(--link); --wash: var(--note-wash); }
article { margin-bottom: 12px; padding: 12px 16px; border: 1px solid var(--rule); border-left: 5px solid var(--accent); }
article h3 { display: flex; flex-wrap: wrap; gap: 4px 10px; align-items: baseline; margin: 0; }
.message { flex: 1 1 200px; min-width: 0; }
.rank { padding: 0 7px; border-radius: 10px; background: var(--accent); color: var(--page); font-weight: 600;
  text-decoration: none; }
.gain { padding: 1px 10px; border: 1px dashed var(--grey); border-radius: 12px; font-size: 13px; font-weight: 400; }
.warning .gain.measured { border: 0; background: var(--good-wash); color: var(--good); font-weight: 600; }
dl { display: grid; grid-template-columns: 72px minmax(0, 1fr); gap: 4px 10px; margin: 8px 0 0; font-size: 14px; }
dt { color: var(--faint); }
dd { margin: 0; }

.listing { margin-top: 14px; padding-bottom: 6px; border: 1px solid var(--rule); font-size: 13px; }
.file { margin-bottom: 6px; padding: 5px 12px; background: var(--panel); color: var(--faint); }
.line { display: flex; }
.line:target { background: var(--panel); }
.line code { min-width: 0; white-space: pre-wrap; tab-size: 4; }
.number { flex: 0 0 56px; padding-right: 12px; color: var(--faint); text-align: right; user-select: none; }
mark { border-bottom: 2px solid var(--accent); background: var(--wash); color: inherit; }
.annotation { margin: 3px 12px 5px 56px; padding: 3px 10px; background: var(--wash); }

.pair { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(440px, 100%), 1fr)); gap: 10px 24px; }
figure { margin: 0; }
figcaption { font-size: 14px; }
svg text { font-size: 8px; text-anchor: middle; fill: var(--page); }
svg .axis { fill: var(--faint); }
svg .idle { fill: var(--panel); }
svg .conflict rect { fill: var(--bad); }
svg .free rect { fill: var(--good); }

.scroll { margin-top: 14px; overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 14px; }
#counters table { width: auto; min-width: min(560px, 100%); }
th, td { padding: 4px 10px; border-bottom: 1px solid var(--rule); }
th { background: var(--panel); }
.text { text-align: left; }
.figure { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.recipe { width: 42%; font-size: 12.5px; }
.recipe span { white-space: nowrap; }
.chosen { background: var(--good-wash); font-weight: 600; }
.track { width: 26%; min-width: 120px; }
.track > div { position: relative; }
.peak { width: 55%; }
.peak > div { border-right: 2px solid var(--ink); background: var(--panel); }
.bar { height: 10px; min-width: 1px; margin: 2px 0; background: var(--other); }
.bar.before { background: var(--grey); }
.bar.after { background: var(--good); }
.spread { position: absolute; top: -2px; height: 14px; border: solid var(--ink); border-width: 0 1px;
  background: linear-gradient(var(--ink), var(--ink)) center / 100% 1px no-repeat; }

.diff { padding: 8px 0; border: 1px solid var(--rule); font-size: 12.5px; white-space: pre-wrap; tab-size: 4; }
.diff span { display: block; padding: 0 12px; }
.added { background: var(--good-wash); }
.removed { background: var(--bad-wash); }
.hunk { color: var(--faint); }
)";

}  // namespace autotune::tuner
