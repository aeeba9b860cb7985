"""Optimizers, checkpoints and whatever else runs a training loop."""

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(
    __name__,
    {
        "_core.messages": (
            "BytesList Example Feature FeatureList FeatureLists Features FloatList Int64List "
            "SaverDef SequenceExample"
        ),
        "train._averages": "ExponentialMovingAverage",
        "train._batching": (
            "batch batch_join maybe_batch maybe_batch_join maybe_shuffle_batch "
            "maybe_shuffle_batch_join shuffle_batch shuffle_batch_join"
        ),
        "train._checkpoints": (
            "CheckpointState NewCheckpointReader checkpoint_exists get_checkpoint_state "
            "init_from_checkpoint latest_checkpoint list_variables load_checkpoint load_variable "
            "remove_checkpoint update_checkpoint_state"
        ),
        "train._coordinator": "Coordinator LooperThread",
        "train._hooks": (
            "CheckpointSaverHook CheckpointSaverListener FeedFnHook FinalOpsHook "
            "GlobalStepWaiterHook LoggingTensorHook NanLossDuringTrainingError NanTensorHook "
            "SecondOrStepTimer SessionRunArgs SessionRunContext SessionRunHook SessionRunValues "
            "StepCounterHook StopAtStepHook SummarySaverHook summary_iterator"
        ),
        "train._monitored": "MonitoredSession MonitoredTrainingSession SingularMonitoredSession",
        "train._optimizers": (
            "AdadeltaOptimizer AdagradOptimizer AdamOptimizer FtrlOptimizer "
            "GradientDescentOptimizer MomentumOptimizer Optimizer RMSPropOptimizer"
        ),
        "train._preparing": (
            "ChiefSessionCreator Scaffold SessionCreator SessionManager WorkerSessionCreator"
        ),
        "train._producers": (
            "input_producer limit_epochs match_filenames_once range_input_producer "
            "slice_input_producer string_input_producer"
        ),
        "train._proximal": (
            "AdagradDAOptimizer ProximalAdagradOptimizer ProximalGradientDescentOptimizer"
        ),
        "train._saver": "Saver export_meta_graph import_meta_graph write_graph",
        "train._schedules": (
            "cosine_decay cosine_decay_restarts exponential_decay inverse_time_decay "
            "linear_cosine_decay natural_exp_decay noisy_linear_cosine_decay piecewise_constant "
            "piecewise_constant_decay=piecewise_constant polynomial_decay"
        ),
        "train._server": "ClusterSpec Server replica_device_setter",
        "train._step": "create_global_step get_global_step get_or_create_global_step global_step",
        "train._supervisor": "Supervisor",
        "train.queue_runner": "QueueRunner add_queue_runner start_queue_runners",
    },
)
