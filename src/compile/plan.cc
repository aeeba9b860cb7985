#include "compile/plan.h"

#include "compile/passes.h"

namespace tailrace {

Plan make_plan(const Request& request, const FunctionLibrary& library, Store& store,
               DerivedValues& derived, bool optimize, Placement placement) {
  Draft draft;
  draft.placement = std::move(placement);
  lower(request, library, draft);
  if (optimize) fold_branches(draft);
  hoist(draft, store, optimize);
  if (optimize) fuse(draft);
  Plan plan = assemble(draft, schedule(draft), derived, request.is_staged);
  for (const Value& fetch : request.fetches) plan.fetch_names.push_back(name_of(fetch));
  return plan;
}

}  // namespace tailrace
