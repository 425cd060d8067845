#include <algorithm>
#include <map>
#include <vector>

#include "base/format.h"
#include "diagnose/explanation.h"
#include "diagnose/wording.h"

namespace ferrule {
namespace {

// The page has no script and fetches nothing, and its policy holds it to that.
constexpr std::string_view kPageHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Ferrule: what runs where</title><style>
:root { color-scheme: light dark; --line: #8886; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2rem; }
table { border-collapse: collapse; width: 100%; }
th, td { text-align: left; vertical-align: top; padding: .25rem .8rem .25rem .4rem;
  border-bottom: 1px solid var(--line); }
td.name { overflow-wrap: anywhere; font-family: ui-monospace, monospace; font-size: 13px; }
summary { cursor: pointer; padding: .35rem .5rem; margin-top: .3rem; border-radius: 4px;
  background: hsl(var(--hue) var(--colour) 50% / .18); }
:target { outline: 2px solid Highlight; }
svg { max-width: 100%; height: auto; font-size: 13px; }
svg text { fill: CanvasText; }
svg rect { fill: hsl(var(--hue) var(--colour) 50% / .18); stroke: hsl(var(--hue) var(--colour) 50%); }
svg rect.work { fill: hsl(var(--hue) var(--colour) 50%); }
svg .cut { fill: none; stroke: #888; stroke-width: 1.5; marker-end: url(#arrow); }
</style></head><body><h1>What runs where</h1>
)";

// The diagram has a row for each stage and a column for each provider. In pixels.
constexpr int kBoxWidth = 250;
constexpr int kBoxHeight = 50;
constexpr int kColumnPitch = 290;
constexpr int kRowPitch = 88;
// On the right, cuts that pass over stages run in lanes, and are labelled beyond those.
constexpr int kLanes = 5;
constexpr int kLanePitch = 10;
constexpr int kSkipMargin = kLanes * kLanePitch + 260;

std::string escaped(const Json& value) {
  // The round trip mends text that is not UTF-8.
  const std::string plain = value.is_string() ? Json::parse(json_text(value)).get<std::string>()
                            : value.is_null() ? ""
                                              : json_text(value);
  std::string result;
  for (const char letter : plain) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    result += is_markup ? text("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return result;
}

class Page {
 public:
  explicit Page(const Json& explanation)
      : explanation_(explanation),
        providers_(explanation["providers"]),
        stages_(explanation["stages"]) {}

  std::string write() {
    html_ = kPageHead;
    add_providers();
    add_diagram();
    add_reasons();
    add_nodes();
    return std::move(html_) + "</body></html>\n";
  }

 private:
  template <typename... Args>
  void add(Pattern<Args...> pattern, const Args&... args) {
    html_ += text<Args...>(pattern, args...);
  }

  int column_of(const Json& stage) const {
    const auto is_it = [&](const Json& provider) { return provider["name"] == stage["provider"]; };
    return static_cast<int>(std::find_if(providers_.begin(), providers_.end(), is_it) -
                            providers_.begin());
  }

  std::string colour_of(const Json& stage) const {
    return stage["partition"].is_null()
               ? "--hue:0;--colour:0%"
               : text("--hue:{};--colour:70%", 205 + 137 * column_of(stage));
  }

  static std::string title_of(const Json& stage) {
    const std::string provider = escaped(stage["provider"]);
    return stage["partition"].is_null()
               ? provider
               : text("{}, partition {}", provider, escaped(stage["partition"]));
  }

  static std::string size_of(const Json& stage) {
    return text("{}, {} of the work", count_of(stage["nodes"].size(), "node"),
                readable_share(stage["share"]));
  }

  void add_providers() {
    add("<table><tr><th>Provider<th>Device<th>Nodes<th>Work\n");
    for (const Json& provider : providers_) {
      add("<tr><td>{}<td>{}<td>{}<td>{}\n", escaped(provider["name"]),
          escaped(provider[provider["problem"].is_null() ? "device" : "problem"]),
          escaped(provider["nodes"]), readable_share(provider["share"]));
    }
    add("</table><p>Work and bytes are for these shapes: <code>{}</code></p>\n",
        escaped(explanation_["shapes"]));
  }

  void add_diagram() {
    const int width = static_cast<int>(providers_.size()) * kColumnPitch + kSkipMargin;
    const int height = std::max(static_cast<int>(stages_.size()) * kRowPitch - 30, 1);
    add(R"(<h2>Stages, in running order</h2><svg width="{0}" height="{1}" viewBox="-2 -2 {0} {1}">)"
        R"(<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="5" markerHeight="5")"
        R"( orient="auto"><path d="M0 0L8 4L0 8z" fill="#888"/></marker>)",
        width, height);
    for (int row = 0; row < static_cast<int>(stages_.size()); ++row) {
      add_cuts_into(row);
      const Json& stage = stages_[row];
      const double share = stage["share"].is_null() ? 0 : stage["share"].get<double>();
      add(R"svg(<a href="#stage{}"><g style="{}" transform="translate({} {})">)svg"
          R"(<rect width="{}" height="{}" rx="4"/><rect class="work" y="{}" width="{:.1f}" height="3"/>)"
          R"(<text x="10" y="19" font-weight="600">{}</text><text x="10" y="37">{}</text></g></a>)"
          "\n",
          row, colour_of(stage), column_of(stage) * kColumnPitch, row * kRowPitch, kBoxWidth,
          kBoxHeight, kBoxHeight - 3, share * kBoxWidth, title_of(stage), size_of(stage));
    }
    add("</svg>\n");
  }

  void add_cuts_into(int row) {
    std::map<int, Json> bytes_from;
    for (const Json& cut : stages_[row]["cuts"]) {
      if (!cut["from"].is_null()) {
        Json& sum = bytes_from.try_emplace(cut["from"], 0).first->second;
        sum =
            cut["bytes"].is_null() ? Json() : Json(sum.get<size_t>() + cut["bytes"].get<size_t>());
      }
    }
    const int to_x = column_of(stages_[row]) * kColumnPitch;
    const int to_y = row * kRowPitch;
    const int margin = static_cast<int>(providers_.size()) * kColumnPitch;
    int label_y = to_y + 16;
    for (const auto& [from, bytes] : bytes_from) {
      const int from_x = column_of(stages_[from]) * kColumnPitch;
      const int from_y = from * kRowPitch + kBoxHeight;
      if (from + 1 == row) {
        add(R"(<path class="cut" d="M{} {}L{} {}"/><text x="{}" y="{}">{}</text>)",
            from_x + kBoxWidth / 2, from_y, to_x + kBoxWidth / 2, to_y,
            (from_x + to_x + kBoxWidth) / 2 + 14, (from_y + to_y) / 2 + (from_x < to_x ? -3 : 13),
            readable_bytes(bytes));
      } else {
        add(R"(<path class="cut" d="M{} {}H{}V{}H{}"/><text x="{}" y="{}">{} from {}</text>)",
            from_x + kBoxWidth, from_y - 12, margin + from % kLanes * kLanePitch, to_y + 12,
            to_x + kBoxWidth, margin + kLanes * kLanePitch, label_y, readable_bytes(bytes),
            title_of(stages_[from]));
        label_y += 16;
      }
    }
  }

  void add_reasons() {
    if (explanation_["reasons"].empty()) {
      return;
    }
    add("<h2>Why nodes fall back</h2><table><tr><th>From<th>Reason<th>Operators<th>Positions\n");
    for (const Json& group : explanation_["reasons"]) {
      add("<tr><td>{}<td>{}<td>", escaped(group["provider"]), escaped(group["reason"]));
      for (const auto& op : group["ops"].items()) {
        add("<div>{}&nbsp;{}</div>", escaped(op.value()), escaped(op.key()));
      }
      add("<td>{}\n", escaped(readable_positions(explanation_, group["nodes"])));
    }
    add("</table>\n");
  }

  void add_nodes() {
    constexpr size_t kMostShownAtFirst = 40;
    add("<h2>Nodes</h2>\n");
    std::vector<bool> is_listed(explanation_["nodes"].size());
    for (size_t row = 0; row < stages_.size(); ++row) {
      const Json& stage = stages_[row];
      add(R"(<details id="stage{}" style="{}"{}><summary><b>{}</b>: {}; {} in, {} out</summary>)",
          row, colour_of(stage), stage["nodes"].size() <= kMostShownAtFirst ? " open" : "",
          title_of(stage), size_of(stage), readable_bytes(stage["bytes_in"]),
          readable_bytes(stage["bytes_out"]));
      if (!stage["partition"].is_null()) {
        const Json& partition = explanation_["partitions"][stage["partition"].get<size_t>()];
        for (const Json& padding : partition["padding"]) {
          add("<p>{}</p>", escaped(readable_padding(padding)));
        }
      }
      add_table(stage["nodes"]);
      for (const size_t node : stage["nodes"]) {
        is_listed[node] = true;
      }
    }
    Json others = Json::array();
    for (size_t node = 0; node < is_listed.size(); ++node) {
      if (!is_listed[node]) {
        others.push_back(node);
      }
    }
    if (!others.empty()) {
      add(R"(<details style="--hue:0;--colour:0%"><summary><b>Others</b>: {} that the host )"
          "runs one by one, or that nothing runs</summary>",
          others.size());
      add_table(others);
    }
  }

  void add_table(const Json& nodes) {
    add("<table><tr><th>Position<th>Operator<th>Name<th>Reason\n");
    for (const size_t index : nodes) {
      const Json& node = explanation_["nodes"][index];
      add("<tr><td>{}<td>{}<td class=\"name\">{}<td>{}\n",
          escaped(readable_positions(explanation_, Json::array({index}))), escaped(node["op"]),
          escaped(node["name"]), escaped(node["reason"]));
    }
    add("</table></details>\n");
  }

  const Json& explanation_;
  const Json& providers_;
  const Json& stages_;
  std::string html_;
};

}  // namespace

std::string explanation_as_html(const Json& explanation) {
  return Page(explanation).write();
}

}  // namespace ferrule
