#pragma once

#include <memory>

#include "tailrace/session.h"

namespace tailrace::python {

/// A Session that lets other Python threads run while it goes, since that takes the graph's lock.
class PythonSession {
 public:
  explicit PythonSession(Session session)
      : session_(std::make_unique<Session>(std::move(session))) {}
  PythonSession(const PythonSession&) = delete;
  PythonSession& operator=(const PythonSession&) = delete;
  ~PythonSession();

  Session& session() const { return *session_; }

 private:
  std::unique_ptr<Session> session_;
};

}  // namespace tailrace::python
