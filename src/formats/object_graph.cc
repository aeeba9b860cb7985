#include "formats/object_graph.h"

#include "formats/message.h"
#include "tailrace/object_graph.pb.h"

namespace tailrace {

std::optional<std::string> key_of_variable(const Checkpoint& checkpoint, std::string_view name) {
  constexpr auto kKey = "_CHECKPOINTABLE_OBJECT_GRAPH";
  if (!checkpoint.entries().contains(kKey)) return std::nullopt;
  proto::TrackableObjectGraph objects;
  parse_binary(checkpoint.read(kKey).item<String>(), objects, "TrackableObjectGraph");
  std::vector<std::string> keys;
  for (const auto& object : objects.nodes()) {
    for (const auto& saved : object.attributes()) {
      if (saved.full_name() == name) keys.push_back(saved.checkpoint_key());
    }
  }
  require(keys.size() <= 1, "several variables are named '{}'; their keys are {}", name,
          joined(keys));
  return keys.empty() ? std::nullopt : std::optional(keys[0]);
}

}  // namespace tailrace
