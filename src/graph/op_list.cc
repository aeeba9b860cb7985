#include "graph/op_list.h"

#include "formats/message.h"
#include "graph/attr_proto.h"
#include "graph/registry.h"
#include "tailrace/graph.pb.h"

namespace tailrace {

std::string serialized_op_list() {
  proto::OpList list;
  for (const OpType* type : public_ops()) to_proto(type->signature(), *list.add_op());
  return serialize(list);
}

std::string serialized_kernel_list() {
  proto::KernelList list;
  for (const std::string& name : runnable_op_names()) {
    proto::KernelList::KernelDef& kernel = *list.add_kernel();
    kernel.set_op(name);
    kernel.set_device_type("CPU");
  }
  return serialize(list);
}

}  // namespace tailrace
