// Ops that go through a whole dataset at once, or tell how long that would take.

#include "formats/records.h"
#include "ops/data/dataset.h"

namespace tailrace::data {
namespace {

struct Consumer : DatasetOp {
  static constexpr Traits traits = kMayBlock;

  Shapes shape() const { return Spec::of(attrs).shapes; }
  void give_element(Call& c, Element element) const {
    Spec::of(attrs).check(element);
    for (int i = 0; i < c.num_outputs(); ++i) c.set_output(i, std::move(element[i]));
  }
};

struct ReduceDataset : Consumer {
  static constexpr auto signature =
      "stateful ReduceDataset(input_dataset: variant, initial_state: Tstate, other_arguments: "
      "Targuments) -> (components: output_types); f: func; Tstate: list(type) >= 1; Targuments: "
      "list(type) >= 0; output_types: list(type) >= 1; output_shapes: list(shape) >= 1; "
      "use_inter_op_parallelism: bool = true; metadata: string = ''";

  void run(Call& c, const Tensor& input, Tensors initial, Tensors captured) const {
    const Pull pull(c.context());
    const Closure function = closure("f", captured);
    Cursor cursor = dataset_in(input)->begin();
    Element state = kept(initial);
    for (Element element; cursor.next(pull, element);) {
      state.insert(state.end(), element.begin(), element.end());
      state = function(pull, state);
    }
    give_element(c, std::move(state));
  }
};

struct DatasetToSingleElement : Consumer {
  static constexpr auto signature =
      "stateful DatasetToSingleElement(dataset: variant) -> (components: output_types); "
      "output_types: list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";

  void run(Call& c, const Tensor& input) const {
    const Pull pull(c.context());
    Cursor cursor = dataset_in(input)->begin();
    Element element;
    Element another;
    require(cursor.next(pull, element), "the dataset is empty");
    require(!cursor.next(pull, another), "the dataset has more than one element");
    give_element(c, std::move(element));
  }
};

struct DatasetToTFRecord : DatasetOp {
  static constexpr auto signature =
      "stateful DatasetToTFRecord(input_dataset: variant, filename: string, compression_type: "
      "string) -> ()";
  static constexpr Traits traits = kMayBlock | kTouchesFiles;

  static void run(Call& c, const Tensor& input, const Tensor& filename, const Tensor& compression) {
    const Pull pull(c.context());
    Cursor cursor = dataset_in(input)->begin();
    RecordWriter writer(filename.item<String>().str(),
                        parse_compression(compression.item<String>()));
    for (Element element; cursor.next(pull, element);)
      writer.write(only_scalar(element, kString, "the dataset").item<String>());
    writer.commit();
  }
};

struct ExperimentalDatasetToTFRecord : DatasetToTFRecord {
  static constexpr auto signature =
      "stateful ExperimentalDatasetToTFRecord(input_dataset: variant, filename: string, "
      "compression_type: string) -> ()";
};

struct DatasetCardinality : DatasetOp {
  static constexpr auto signature =
      "DatasetCardinality(input_dataset: variant) -> (cardinality: int64); cardinality_options: "
      "string = ''";

  static void run(Call& c, const Tensor& input) {
    *c.out<int64_t>() = dataset_in(input)->cardinality;
  }
};

struct ExperimentalDatasetCardinality : DatasetCardinality {
  static constexpr auto signature =
      "ExperimentalDatasetCardinality(input_dataset: variant) -> (cardinality: int64)";
};

}  // namespace

OpTable consume_ops() {
  return table<ReduceDataset, DatasetToSingleElement, DatasetToTFRecord,
               ExperimentalDatasetToTFRecord, DatasetCardinality, ExperimentalDatasetCardinality>;
}

}  // namespace tailrace::data
