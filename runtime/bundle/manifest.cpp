// Reads recipes from words: a command's, a manifest's or a bundle's.
#include <llvm/ADT/StringExtras.h>

#include <filesystem>
#include <iomanip>
#include <sstream>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "base/utility.hpp"
#include "runtime/bundle/recipe.hpp"
#include "runtime/storage/files.hpp"

namespace spartile {
namespace {

/// `NAME=VALUE,VALUE,...`
struct List {
  explicit List(const std::string& word) {
    const auto [left, right] = llvm::StringRef(word).split('=');
    name = left.str();
    for (const llvm::StringRef value : llvm::split(right, ',')) values.push_back(value.str());
    if (name.empty() || right.empty() || right.back() == ',' || contains(values, "")) {
      reject("expected NAME=VALUE or NAME=VALUE,VALUE with no blanks, but found '{}'", word);
    }
  }

  std::string name;
  std::vector<std::string> values;
};

struct Request {
  explicit Request(const std::vector<std::string>& words) {
    for (auto word = words.begin(); word != words.end(); ++word) {
      const std::size_t equals = word->find('=');
      if (word->starts_with('-')) {
        const std::string option = word->substr(0, equals);
        if (equals == std::string::npos && ++word == words.end()) {
          reject("{} needs a value", option);
        }
        add_option(option, equals == std::string::npos ? *word : word->substr(equals + 1));
      } else if (equals < word->find_first_of("./")) {
        add_list(bindings, *word);
      } else {
        specs.push_back(*word);
      }
    }
  }

  void add_option(const std::string& option, const std::string& value) {
    if (option == "--op") return ops.push_back(value);
    if (option == "--set") return add_list(settings, value);
    if (option == "--column-major") return column_major.push_back(value);
    reject("a recipe takes --op, --set and --column-major, but not {}", option);
  }

  static void add_list(std::vector<List>& lists, const std::string& word) {
    const List& added = lists.emplace_back(word);
    if (std::ranges::count(lists, added.name, &List::name) > 1) {
      reject("{0} is given twice; list its values once, as in {0}=A,B", added.name);
    }
  }

  std::vector<std::string> specs;
  std::vector<std::string> ops;
  std::vector<List> bindings;
  std::vector<List> settings;
  std::vector<std::string> column_major;
};

Binding read_binding(const Op& op, const std::string& name, const std::string& text) {
  if (contains(op.type_parameters(), name)) {
    if (const std::optional<ScalarType> type = scalar_type_named(text)) return *type;
    reject("{} is a type, so it takes f16, bf16, f32, f64, i32, i64, bool, c64 or c128, not '{}'",
           name, text);
  }
  llvm::StringRef digits(text);
  const bool varies = digits.consume_front("upto:");
  std::int32_t value = 0;
  if (digits.getAsInteger(10, value) || value < 0) {
    reject("{} is an extent, so it takes a whole number such as 128, or upto:128, not '{}'", name,
           text);
  }
  return varies ? Binding(UpTo{value}) : value;
}

// Each of the recipes with each of the values.
template <class Apply>
std::vector<Recipe> combine(const std::vector<Recipe>& recipes, const List& list,
                            const Apply& apply) {
  constexpr std::size_t most = 1 << 16;
  if (recipes.size() * list.values.size() > most) reject("one line makes at most {} recipes", most);
  std::vector<Recipe> combined;
  for (const Recipe& recipe : recipes) {
    for (const std::string& value : list.values) apply(combined.emplace_back(recipe), value);
  }
  return combined;
}

std::vector<std::string> bindable_names(const Op& op) {
  std::vector<std::string> names = op.type_parameters();
  for (const std::string& name : op.extents()) names.push_back(name);
  return names;
}

std::vector<std::string> parameter_names(const Op& op) {
  std::vector<std::string> names;
  for (const Parameter& parameter : op.parameters()) names.push_back(parameter.name);
  return names;
}

// An op takes the names that it has, so that one command can serve several specs.
std::vector<Recipe> recipes_for(const Op& op, const Request& request) {
  std::vector<Recipe> recipes{{op}};
  for (const std::string& name : request.column_major) {
    if (contains(parameter_names(op), name)) recipes.front().column_major.push_back(name);
  }
  for (const List& list : request.bindings) {
    if (!contains(bindable_names(op), list.name)) continue;
    recipes = combine(recipes, list, [&](Recipe& recipe, const std::string& value) {
      recipe.bindings.emplace(list.name, read_binding(op, list.name, value));
    });
  }
  for (const List& list : request.settings) {
    recipes = combine(recipes, list, [&](Recipe& recipe, const std::string& value) {
      recipe.schedule.emplace_back(list.name, value);
    });
  }
  return recipes;
}

void require_known(const std::string& name, const std::vector<std::string>& known,
                   std::string_view kind) {
  if (contains(known, name)) return;
  reject("there is no {} '{}' ({}){}", kind, name, join(known), did_you_mean(name, known));
}

std::vector<Recipe> expand(const std::vector<Spec>& specs, const Request& request) {
  std::vector<Recipe> recipes;
  std::vector<std::string> ops;
  std::vector<std::string> bindable;
  std::vector<std::string> parameters;
  for (const Spec& spec : specs) {
    for (const Op& op : spec.ops()) {
      intern(ops, op.name());
      if (!request.ops.empty() && !contains(request.ops, op.name())) continue;
      for (const std::string& name : bindable_names(op)) intern(bindable, name);
      for (const std::string& name : parameter_names(op)) intern(parameters, name);
      std::ranges::move(recipes_for(op, request), std::back_inserter(recipes));
    }
  }
  for (const std::string& name : request.ops) require_known(name, ops, "op");
  for (const List& list : request.bindings) {
    if (contains(parameters, list.name)) {
      reject("'{}' is a tensor, and precompiling takes no data: only types and extents ({})",
             list.name, join(bindable));
    }
    require_known(list.name, bindable, "type or extent");
  }
  for (const std::string& name : request.column_major) require_known(name, parameters, "tensor");
  return recipes;
}

std::vector<Recipe> read_words(const std::vector<std::string>& words,
                               const std::filesystem::path& folder) {
  const Request request(words);
  if (request.specs.empty()) reject("no spec is named in '{}'", join(words, " "));
  std::vector<Spec> specs;
  for (const std::string& name : request.specs) {
    const std::filesystem::path path = folder / name;
    std::error_code ignored;
    const bool is_path = name.find_first_of("./") != std::string::npos ||
                         std::filesystem::is_regular_file(path, ignored);
    specs.push_back(is_path ? load(path) : builtin(name));
  }
  std::vector<Recipe> recipes = expand(specs, request);
  // Checked now, while a refusal can still be given its line.
  for (const Recipe& recipe : recipes) runtime::open_problem(recipe, 0);
  return recipes;
}

std::vector<std::string> split_words(const std::string& line) {
  std::istringstream stream(line);
  std::vector<std::string> words;
  while (stream >> std::ws && stream.peek() != '#' && !stream.eof()) {
    if (!(stream >> std::quoted(words.emplace_back()))) reject("a quotation mark is not closed");
  }
  return words;
}

}  // namespace

std::string runtime::manifest_text(const std::string& path) {
  constexpr std::size_t most_bytes = 1 << 24;
  const auto is_too_long = [](std::string_view text) { return text.size() > most_bytes; };
  const std::string bytes = read_file(path, "manifest", is_too_long);
  if (is_too_long(bytes)) reject("{}: a manifest has at most {} bytes", path, most_bytes);
  llvm::StringRef text(bytes);
  if (text.contains('\0')) reject("{} is not a manifest, which is UTF-8 text", path);
  text.consume_front("\xEF\xBB\xBF");
  return text.str();
}

// Its specs may be gone, so only the form of its first line counts.
void runtime::require_manifest(const std::string& path) {
  std::istringstream lines(manifest_text(path));
  for (std::string line; std::getline(lines, line);) {
    try {
      const std::vector<std::string> words = split_words(line);
      if (words.empty()) continue;
      const std::vector<std::string> specs = Request(words).specs;
      const auto is_spec = [&](const std::string& word) {
        std::error_code ignored;
        return word.ends_with(".spt") || contains(builtin_names(), word) ||
               std::filesystem::is_regular_file(std::filesystem::path(path).parent_path() / word,
                                                ignored);
      };
      if (std::ranges::any_of(specs, is_spec)) return;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
    reject("{} is not a manifest, whose lines each name a spec, so nothing is recorded in it",
           path);
  }
}

std::vector<Recipe> runtime::recipes_in(const std::vector<Spec>& specs,
                                        const std::vector<std::string>& words) {
  return expand(specs, Request(words));
}

std::vector<Recipe> parse_recipes(const std::vector<std::string>& words) {
  return read_words(words, {});
}

std::vector<Recipe> read_manifest(const std::string& path) {
  const std::string whole = runtime::manifest_text(path);
  llvm::StringRef text(whole);
  std::vector<Recipe> recipes;
  for (int number = 1; !text.empty(); ++number) {
    const llvm::StringRef line = text.take_until([](char c) { return c == '\r' || c == '\n'; });
    text = text.drop_front(line.size());
    text.consume_front("\r");
    text.consume_front("\n");
    try {
      const std::vector<std::string> words = split_words(line.str());
      if (words.empty()) continue;
      std::ranges::move(read_words(words, std::filesystem::path(path).parent_path()),
                        std::back_inserter(recipes));
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::input) throw;
      reject("{}:{}: {}", path, number, error.what());
    }
  }
  return recipes;
}

}  // namespace spartile
