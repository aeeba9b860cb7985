#pragma once

#include <optional>
#include <thread>

#include "base/error.h"
#include "server/batcher.h"

namespace tailrace::proto {
class SignatureDefMap;
}

namespace tailrace::server {

/// One loaded version. A request holds it, so it outlasts a swap for as long as it is in use.
class Version {
 public:
  Version(std::int64_t number, const std::filesystem::path& path, const ServerOptions& options);

  std::int64_t number() const { return number_; }
  /// With no name, the default one.
  const Signature& signature(const std::string& name) const;
  const proto::SignatureDefMap& definitions() const { return *definitions_; }
  std::int64_t batched_calls() const { return batcher_.batched_calls(); }

  /// Throws unless it is fit to be served from a numbered folder, in place of `served` if that is
  /// not null: it states signatures, one of them runs, and none that ran has stopped running.
  void check_can_replace(const Version* served) const;

  /// As Model::run, but nothing outside the signature can be fed or fetched, and the shapes that
  /// inputs declare are not enforced.
  NamedTensors predict(const std::string& signature_name, const NamedTensors& inputs,
                       const std::vector<std::string>& wanted = {});

 private:
  std::int64_t number_;
  bool states_signatures_ = true;
  Model model_;
  Batcher batcher_;
  std::shared_ptr<proto::SignatureDefMap> definitions_;
};

/// Throws INVALID_ARGUMENT, with the choices, unless a signature's inputs or outputs have `name`.
const Output& member(const std::map<std::string, Output>& side, const std::string& name,
                     std::string_view kind);

/// Serves the highest numbered version that loads, and watches the folder for others. A model that
/// is not in such a folder is version 1. Thread-safe.
class Repository {
 public:
  struct Status {
    std::int64_t version = 0;
    /// Of a version that failed to load.
    std::optional<Error> error = {};
  };

  /// Throws if no version loads. The options must outlive it.
  explicit Repository(const ServerOptions& options);

  const std::string& name() const { return name_; }
  /// Throws NOT_FOUND for another name, or a version that is not being served.
  std::shared_ptr<Version> find(const std::string& name, std::optional<std::int64_t> version) const;
  /// Of the version that is served, and then of newer ones that failed.
  std::vector<Status> statuses() const;
  /// In Prometheus's text format.
  std::string metrics() const;

 private:
  struct Candidate {
    std::size_t contents = 0;
    std::optional<Error> error;
  };

  void refresh();
  bool try_to_load(std::int64_t number, const std::filesystem::path& folder, Candidate& candidate);
  void serve(std::shared_ptr<Version> version);

  const ServerOptions& options_;
  std::string name_;
  std::map<std::int64_t, Candidate> candidates_;  // The watcher's own.

  mutable std::mutex mutex_;
  std::shared_ptr<Version> current_;
  std::vector<Status> failures_;
  std::jthread watcher_;
};

}  // namespace tailrace::server
