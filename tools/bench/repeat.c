// Calls TF_SessionRun in a loop, so that a run of one microsecond is not timed through Python.

typedef void Run(void* session, const void* options, const void* feeds, void* const* fed,
                 int feed_count, const void* fetches, void** fetched, int fetch_count,
                 const void* targets, int target_count, void* metadata, void* status);

/// Takes TF_SessionRun's arguments after its own, and stops at the first run that fails.
void repeat(long times, Run* run, int (*get_code)(const void*), void (*delete_tensor)(void*),
            void* session, const void* options, const void* feeds, void* const* fed, int feed_count,
            const void* fetches, void** fetched, int fetch_count, const void* targets,
            int target_count, void* metadata, void* status) {
  while (times--) {
    run(session, options, feeds, fed, feed_count, fetches, fetched, fetch_count, targets,
        target_count, metadata, status);
    if (get_code(status)) return;
    for (int i = 0; i < fetch_count; ++i) {
      delete_tensor(fetched[i]);
      fetched[i] = 0;
    }
  }
}
