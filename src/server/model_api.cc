#include "server/model_api.h"

#include <google/protobuf/util/json_util.h>

#include <charconv>

#include "server/json_reader.h"
#include "server/json_writer.h"
#include "server/messages.h"

namespace tailrace::server {
namespace {

// /v1/models/NAME[/versions/NUMBER][/metadata | :VERB]
struct Route {
  Route(std::string_view path, bool is_post) {
    constexpr std::string_view kRoot = "/v1/models/";
    constexpr std::string_view kVersions = "/versions/";
    std::string_view rest = path.starts_with(kRoot) ? path.substr(kRoot.size()) : "";
    name = rest.substr(0, rest.find_first_of("/:"));
    rest.remove_prefix(name.size());
    if (rest.starts_with(kVersions)) {
      const char* end = rest.data() + rest.size();
      const auto parsed = std::from_chars(&rest[0] + kVersions.size(), end, version.emplace());
      if (parsed.ec == std::errc()) rest = {parsed.ptr, end};
    }
    action = rest;
    const bool is_known = is_post ? rest == ":predict" || rest == ":classify" || rest == ":regress"
                                  : rest.empty() || rest == "/metadata";
    if (name.empty() || !is_known) {
      fail(Code::kNotFound,
           "there is no {} {}; GET /v1/models/NAME[/metadata], or POST /v1/models/NAME:predict, "
           ":classify or :regress",
           is_post ? "POST" : "GET", path);
    }
  }

  std::string name;
  std::optional<int64_t> version;
  std::string_view action;
};

std::string status_of(const Repository& models, const Route& route) {
  models.find(route.name, {});
  std::vector<std::string> items;
  for (const auto& [version, error] : models.statuses()) {
    if (route.version && *route.version != version) continue;
    items.push_back(fmt::format(
        R"({{"version":"{}","state":"{}","status":{{"error_code":"{}","error_message":{}}}}})",
        version, error ? "END" : "AVAILABLE", error ? error->code() : Code::kOk,
        json_string(error ? error->what() : "")));
  }
  if (items.empty()) models.find(route.name, route.version);
  return fmt::format("{{\"model_version_status\":[{}]}}\n", joined(items, ","));
}

std::string metadata_of(const Version& version, const std::string& name) {
  google::protobuf::util::JsonPrintOptions style;
  style.always_print_primitive_fields = true;
  style.preserve_proto_field_names = true;
  std::string signatures;
  if (!google::protobuf::util::MessageToJsonString(version.definitions(), &signatures, style)
           .ok()) {
    fail(Code::kInternal, "the signatures cannot be written as JSON");
  }
  return fmt::format(R"({{"model_spec":{{"name":{},"signature_name":"","version":"{}"}},)"
                     R"("metadata":{{"signature_def":{}}}}})"
                     "\n",
                     json_string(name), version.number(), signatures);
}

Charge reserve(const Allowance& parsing, std::string_view body) {
  try {
    const Allowance::Scope allowed(parsing);
    return Charge(memory_to_read(body));
  } catch (const Error&) {
    rethrow_within("parsing the body");
  }
}

std::shared_ptr<Version> find(const Repository& models, const proto::ModelSpec& wanted,
                              proto::ModelSpec& found) {
  require(wanted.version_label().empty(), "versions have no labels here, only numbers");
  auto version = models.find(
      wanted.name(), wanted.has_version() ? std::optional(wanted.version().value()) : std::nullopt);
  found.set_name(wanted.name());
  found.mutable_version()->set_value(version->number());
  return version;
}

void predict(const Repository& models, int64_t room, proto::PredictRequest& request,
             proto::PredictResponse& response) {
  const auto version = find(models, request.model_spec(), *response.mutable_model_spec());
  const std::string& signature = request.model_spec().signature_name();
  response.mutable_model_spec()->set_signature_name(signature.empty() ? "serving_default"
                                                                      : signature);
  NamedTensors inputs;
  for (proto::NamedTensor& input : *request.mutable_inputs()) {
    inputs[input.name()] = take_tensor(input, room);
  }
  const auto& wanted = request.output_filter();
  for (const auto& [name, tensor] :
       version->predict(signature, inputs, {wanted.begin(), wanted.end()})) {
    require(!kHandles.has(tensor.dtype()), "the output '{}' is a {}, which cannot be sent", name,
            tensor.dtype());
    proto::NamedTensor& output = *response.add_outputs();
    output.set_name(name);
    // Clients read float_val and the like.
    output.mutable_tensor()->set_dtype(static_cast<proto::DataType>(tensor.dtype()));
    to_proto(tensor.shape(), *output.mutable_tensor()->mutable_tensor_shape());
    to_value_list(tensor, *output.mutable_tensor());
  }
}

}  // namespace

HttpAnswer answer_rest(const Repository& models, const Allowance& parsing, std::string_view path,
                       const std::string* body) {
  const Route route(path, body != nullptr);
  if (route.action.empty()) return {status_of(models, route)};
  const auto version = models.find(route.name, route.version);
  if (body == nullptr) return {metadata_of(*version, route.name)};
  const bool predicts = route.action == ":predict";
  const JsonCall call = [&] {
    const Charge memory = reserve(parsing, *body);
    return predicts ? read_predict(*body, *version) : read_examples(*body);
  }();
  const NamedTensors outputs = version->predict(call.signature, call.inputs);
  if (predicts) return {call.is_by_row ? write_rows(outputs) : write_columns(outputs)};
  const int64_t examples = call.inputs.begin()->second.size();
  return {route.action == ":classify" ? write_classes(outputs, examples)
                                      : write_regression(outputs, examples)};
}

GrpcMethods prediction_methods(const Repository& models, const ServerOptions& options) {
  const std::string service = "/tensorflow.serving.PredictionService/";
  GrpcMethods methods;
  methods[service + "Predict"] =
      method_of<proto::PredictRequest, proto::PredictResponse>([&](auto& request, auto& response) {
        predict(models, options.max_request_bytes, request, response);
      });
  methods[service + "GetModelMetadata"] =
      method_of<proto::GetModelMetadataRequest, proto::GetModelMetadataResponse>(
          [&](const auto& request, auto& response) {
            const auto version = find(models, request.model_spec(), *response.mutable_model_spec());
            auto& entry = *response.add_metadata();
            entry.set_key("signature_def");
            entry.mutable_value()->set_type_url(
                "type.googleapis.com/tensorflow.serving.SignatureDefMap");
            entry.mutable_value()->set_value(serialize(version->definitions()));
          });
  return methods;
}

}  // namespace tailrace::server
