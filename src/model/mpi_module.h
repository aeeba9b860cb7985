#pragma once

/// The way in to the MPI module: joins the job, registers the ops MpiAverage, MpiGather and
/// MpiBroadcast, and gives this process's place. Call it once.
extern "C" void tailrace_join_mpi(int& rank, int& size);
