#pragma once

#include "model/dataflow.h"

namespace tailrace {

/// The steps of a Dataflow, grouped by their name scopes into the boxes of a picture.
struct Folding {
  /// A step, a scope that is shown as one box, or one that is open and shown around its parts.
  struct Part {
    bool is_open() const { return !parts.empty(); }

    /// Its name within the scope around it. Scopes that hold just one thing are one with it.
    std::string title;
    /// What the names of all its steps start with.
    std::string path;
    /// All that are in it, in order.
    std::vector<int> steps;
    std::vector<Part> parts;
    /// Whether it is a loop, or is a box with one inside.
    bool loops = false;
  };

  /// It is open, and holds all steps but the inputs and outputs.
  Part whole;
};

/// Shows `depth` levels of scopes. With 0, the largest scopes are opened for as long as the picture
/// stays easy to read, and where there are none to close, runs of steps are joined.
Folding fold(const Dataflow& dataflow, int depth);

}  // namespace tailrace
