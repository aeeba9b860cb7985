"""Default arguments by scope, and making, finding and restoring a model's variables."""

from tailrace.v1._core.namespace import lazy_attributes

HOMES = {
    "": "argsort is_tensor nest sort",
    "contrib.framework._arg_scope": "add_arg_scope arg_scope current_arg_scope has_arg_scope",
    "contrib.framework._variables": (
        "add_model_variable assign_from_checkpoint assign_from_checkpoint_fn assign_from_values "
        "assign_from_values_fn filter_variables get_local_variables get_model_variables "
        "get_trainable_variables get_unique_variable get_variables get_variables_by_name "
        "get_variables_by_suffix get_variables_to_restore local_variable model_variable variable"
    ),
    "nn._activations": "smart_cond=choose",
    "train": (
        "create_global_step get_global_step get_or_create_global_step init_from_checkpoint "
        "list_variables load_checkpoint load_variable"
    ),
}
__getattr__ = lazy_attributes(__name__, HOMES)
